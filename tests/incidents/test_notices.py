from datetime import timedelta

import pytest

from apps.agents.incidents import lifecycle
from apps.agents.models import Notice
from apps.agents.notices.announcing import announce_incidents
from apps.agents.notices.sending import inert, send_notice
from apps.agents.turns.assignments import open_assignment
from apps.core import clock
from apps.domains.rollouts.agent.watches import watch_of
from apps.policy.models import MaintenanceWindow
from apps.sensors.conditions import Kind
from tests.support.channels import deliver


@pytest.fixture
def chat(settings, chat_room):
    settings.NOTICE_URLS, settings.PORTAL_URL = [*settings.NOTICE_URLS, chat_room.url], "https://portal.example"
    return chat_room


@pytest.fixture
def mail(settings, mailbox):
    settings.NOTICE_URLS = [*settings.NOTICE_URLS, mailbox.url]
    return mailbox


def test_an_incident_is_announced_once_by_mail_and_chat(feed, outage, chat, mail):
    deliver(feed, 1, 1)
    [posted], [mailed] = chat.received, mail.received
    assert posted["title"] == mailed["Subject"] == f"{outage.ref}, high: Terminals in area Hillside are offline"
    assert posted["message"].endswith(f"https://portal.example/agents/incidents/{outage.ref}")
    assert "120 terminals offline" in mailed.get_body(("plain",)).get_content()


def test_a_low_incident_is_announced_only_when_it_escalates(feed, chat):
    feed.report(Kind.HOLDS_AGEING, ["1"])
    deliver(feed)
    assert chat.received == []
    for _ in range(2):
        lifecycle.escalate(feed.after()[0], "Nobody has looked.")
        deliver(feed)
    feed.report(Kind.HIT_FLOOD, ["1"])
    deliver(feed, 1)
    assert [posted["title"].split()[1] for posted in chat.received] == ["low:", "high:"]


def test_nothing_is_queued_while_no_url_is_set(feed, outage):
    announce_incidents()
    assert not send_notice("key", "Title", "Body")
    assert not Notice.objects.exists()


def test_a_channel_that_fails_is_tried_again_and_the_others_get_no_copy(feed, chat, mail):
    chat.is_up = False
    assert [send_notice("key", "Title", "Body") for _ in range(2)] == [True, False]
    deliver(feed, 1)
    chat.is_up = True
    deliver(feed, 2, 60)
    assert (len(chat.received), len(mail.received)) == (1, 1)


def test_a_notice_is_given_up_in_the_open_and_without_its_secret(feed, outage, chat, caplog):
    chat.is_up = False
    deliver(feed, *[60] * 9)
    assert outage.timeline(None).last().text.startswith("A notice was given up after 8 attempts. Entry 1")
    assert "s3cret" not in caplog.text + str(list(Notice.objects.values()))


def test_an_alerts_text_stays_text(feed, chat, mail):
    feed.alert("X\r\nBcc: a@example.com <!channel> @all [a](http://example.com) <b>_i_ 4111111111111111", "critical")
    deliver(feed)
    [posted], [mailed] = chat.received, mail.received
    assert mailed["Bcc"] is None
    for text in (posted["title"], posted["message"], mailed["Subject"], mailed.get_body(("plain",)).get_content()):
        assert "channel" in text
        assert not [
            live for live in ("<", "@", "[", "http://", "example.com", "_i_", "4111111111111111") if live in text
        ]


def test_plain_words_are_left_alone_and_hidden_characters_hide_no_card(estate):
    plain = "The parameter_push queue (firmware 2.1) stopped at 10:15.\nIt holds 1,200 jobs."
    assert inert(plain) == plain
    assert "111111111111" not in inert("4111\x0711111111\u202e1111")


@pytest.mark.parametrize(
    ("area", "recovers", "during", "after"),
    [
        ("Hillside", False, 0, 1),
        ("Hillside", True, 0, 0),
        ("Old Port", False, 1, 1),
    ],
)
def test_a_maintenance_window_holds_back_its_subjects(feed, fleet, outage, chat, area, recovers, during, after):
    times = {"starts_at": clock.now(), "ends_at": clock.now() + timedelta(hours=1)}
    MaintenanceWindow.objects.create(name="Works", reach="segment", attribute="area", value=area, **times)
    deliver(feed, 30)
    assert len(chat.received) == during
    if recovers:
        feed.clear(Kind.OFFLINE, fleet.where(area="Hillside"))
    deliver(feed, 31)
    assert len(chat.received) == after


@pytest.mark.parametrize(
    ("reach", "is_held"),
    [
        ({"reach": "segment", "attribute": "area", "value": "Hillside"}, False),
        ({"reach": "agent", "value": "A2"}, False),
        ({"reach": "agent", "value": "A3"}, True),
        ({"reach": "fleet"}, True),
    ],
)
def test_a_call_from_an_incident_with_no_findings_is_held_only_by_a_window_on_all_of_it(feed, chat, reach, is_held):
    MaintenanceWindow.objects.create(starts_at=clock.now(), ends_at=clock.now() + timedelta(hours=1), **reach)
    lifecycle.escalate(open_assignment(watch_of(1, 1)), "The canary is failing.")
    deliver(feed)
    assert len(chat.received) == (not is_held)
