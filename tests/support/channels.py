"""A real mail server and a real webhook, on free ports, which keep what they receive."""

import json
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from aiosmtpd.controller import Controller

from apps.agents.notices.announcing import announce_incidents
from apps.agents.schedules import retry_notices
from apps.core import jobs
from tests.support.servers import free_port


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_up:
            self.server.received.append(message)
        self.send_response(200 if self.server.is_up else 503)
        self.end_headers()

    def log_message(self, *ignored):
        pass


class Mailbox:
    def __init__(self):
        self.port, self.received = free_port(), []
        self.url = f"mailto://127.0.0.1:{self.port}?from=till@example.com&to=ops@example.com"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def chat_room():
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.received, server.is_up, server.url = [], True, f"json://127.0.0.1:{server.server_port}/s3cret"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mailbox():
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=box.port, server_hostname="localhost")
    server.start()
    yield box
    server.stop()


def deliver(feed, *minutes):
    for step in (0, *minutes):
        feed.after(step)
        announce_incidents()
        retry_notices()
        jobs.drain()
