import json
from contextlib import contextmanager
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, TCPServer
from threading import Thread

import pytest

from apps.agents.incidents import lifecycle
from apps.agents.models import Notice
from apps.agents.notices import announce_incidents, inert, send_notice
from apps.agents.schedules import retry_notices
from apps.core import clock, jobs
from apps.policy.models import MaintenanceWindow
from apps.sensors.conditions import Kind


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_up:
            self.server.received.append(message)
        self.send_response(200 if self.server.is_up else 503)
        self.end_headers()

    def log_message(self, *ignored):
        pass


class Mailbox(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.received.append(message_from_bytes(text, policy=policy.default))
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def serving(server):
    server.received, server.is_up = [], True
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture
def chat(settings):
    with serving(HTTPServer(("127.0.0.1", 0), Webhook)) as server:
        settings.NOTICE_URLS = [*settings.NOTICE_URLS, f"json://127.0.0.1:{server.server_port}/s3cret"]
        settings.PORTAL_URL = "https://portal.example"
        yield server


@pytest.fixture
def mail(settings):
    with serving(TCPServer(("127.0.0.1", 0), Mailbox)) as server:
        url = f"mailto://127.0.0.1:{server.server_address[1]}?from=till@example.com&to=ops@example.com"
        settings.NOTICE_URLS = [*settings.NOTICE_URLS, url]
        yield server


def deliver(feed, *minutes):
    for step in (0, *minutes):
        feed.after(step)
        announce_incidents()
        retry_notices()
        jobs.drain()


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
