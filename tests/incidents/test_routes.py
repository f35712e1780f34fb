"""Who is told, and who is told next."""

from datetime import date, time, timedelta

import pytest
from auditlog.models import LogEntry

from apps.agents.incidents import lifecycle
from apps.agents.models import NoticeRoute
from apps.agents.notices import send_notice
from apps.core import clock
from apps.sensors.conditions import Kind
from tests.support.channels import deliver
from tests.support.users import logged_in

ADD = "/admin/agents/noticeroute/add/"
FORM = {"name": "Nights", "enabled": "on", "channels": ["chat", "mail"], "least_severity": "high", "position": 1}


@pytest.fixture(autouse=True)
def _channels(settings, chat_room, mailbox):
    settings.NOTICE_CHANNELS = {"chat": [chat_room.url], "mail": [mailbox.url]}


def route(channel, **fields):
    return NoticeRoute.objects.create(name=channel, channels=[channel], **fields)


def test_an_incident_goes_by_its_domain_and_severity_and_otherwise_by_default(feed, chat_room, mailbox, settings):
    settings.NOTICE_URLS = [mailbox.url]
    route("chat", domains=["infra"], least_severity="critical")
    feed.alert("HsmDown", "critical")
    feed.alert("DiskFull")
    feed.report(Kind.CHECKPOINT_MISSED, ["2031-03-19"])
    deliver(feed)
    assert [posted["title"].split(": ")[1] for posted in chat_room.received] == ["Alert HsmDown is firing"]
    assert sorted(mailed["Subject"].split()[1] for mailed in mailbox.received) == ["critical:", "medium:"]


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_what_nobody_acknowledges_goes_on_to_the_next(feed, chat_room, mailbox, settings, make_user, is_acknowledged):
    settings.NOTICE_URLS = [f"{chat_room.url}/default"]
    route("mail", position=2, minutes_to_acknowledge=30)
    route("chat", position=1)
    feed.alert("DiskFull")
    deliver(feed, 14)
    assert (len(chat_room.received), len(mailbox.received)) == (1, 0)
    deliver(feed, 1, 29)
    [mailed] = mailbox.received
    assert mailed.get_body(("plain",)).get_content().startswith("Nobody has acknowledged this")
    [incident] = feed.after()
    if is_acknowledged:
        lifecycle.acknowledge(incident, make_user())
    deliver(feed, 1, 60, 60)
    assert (len(chat_room.received), len(mailbox.received)) == (1 if is_acknowledged else 2, 1)
    assert "Nobody has acknowledged it, so it went on to the route “mail”." in [e.text for e in incident.timeline(None)]


def test_all_who_were_told_hear_that_it_has_worsened(feed, chat_room, mailbox):
    route("chat", position=1)
    route("mail", position=2)
    feed.alert("DiskFull", instance="a")
    deliver(feed, 15)
    feed.alert("DiskFull", "critical", instance="b")
    deliver(feed)
    assert (len(chat_room.received), len(mailbox.received)) == (2, 2)


def test_with_nobody_on_duty_it_waits_for_the_first_who_is(feed, chat_room):
    now = clock.local(clock.now())
    route("chat", starts=(now + timedelta(hours=1)).time(), ends=(now + timedelta(hours=2)).time())
    feed.alert("DiskFull")
    deliver(feed, 30)
    assert (chat_room.received, feed.after()[0].timeline(None).last().text[:8]) == ([], "No route")
    deliver(feed, 31)
    assert len(chat_room.received) == 1


def test_hours_that_pass_midnight_belong_to_the_day_on_which_they_begin():
    friday = date(2031, 3, 21)
    nights = NoticeRoute(days=[4], starts=time(22), ends=time(6))
    hours = [hour for hour in range(-24, 48) if nights.is_on_duty(clock.at(friday) + timedelta(hours=hour))]
    assert hours == list(range(22, 30))


def test_a_route_whose_channel_has_gone_loses_nothing_and_general_notices_go_where_wanted(feed, chat_room, mailbox):
    route("gone", position=1)
    route("chat", position=2)
    route("mail", position=3, takes_general=True)
    feed.alert("DiskFull")
    send_notice("digest", "A digest", "Body")
    deliver(feed)
    assert (len(chat_room.received), [mailed["Subject"] for mailed in mailbox.received]) == (1, ["A digest"])


def test_a_supervisor_saves_a_route_and_tests_it(transactional_db, make_user, chat_room, mailbox):
    browser = logged_in(make_user("sue", "supervisor"))
    browser.post(ADD, FORM | {"days": [5, 6]})
    saved = NoticeRoute.objects.get()
    assert (saved.days, LogEntry.objects.get_for_object(saved).get().actor.username) == ([5, 6], "sue")
    address, test = ADD.replace("add", f"{saved.pk}/change"), {"agents_noticeroute_save_and_test": ""}
    assert "Save and send a test" in browser.get(address).text
    assert "took the test" in browser.post(address, FORM | test, follow=True).text
    assert (len(chat_room.received), len(mailbox.received)) == (1, 1)
    chat_room.is_up = False
    said = browser.post(address, FORM | test, follow=True).text
    assert ("Entry 1 of NOTICE_CHANNEL_CHAT did not take it" in said, "s3cret" in said) == (True, False)


@pytest.mark.parametrize(
    ("role", "fields", "status"),
    [("auditor", {}, 403), ("supervisor", {"channels": ["nowhere"]}, 200), ("supervisor", {"starts": "08:00"}, 200)],
)
def test_a_route_that_could_tell_nobody_is_refused_and_only_supervisors_make_one(make_user, role, fields, status):
    assert logged_in(make_user("someone", role)).post(ADD, FORM | fields).status_code == status
    assert not NoticeRoute.objects.exists()
