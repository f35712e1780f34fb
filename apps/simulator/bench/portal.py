"""A running `manage.py serve`, and clients that reach it as a browser and a program do."""

import base64
import json
import os
import secrets
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import timedelta
from http.client import HTTPConnection
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import F
from django.test import Client

from apps.accounts.models import User
from apps.accounts.roles import Role
from apps.accounts.tokens import issue_token
from apps.accounts.users import add_user
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.models import Turn
from apps.agents.models.turns import TurnState
from apps.core import clock, periodic
from apps.core.models import Job
from apps.sensors.models import Observation
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.servers import LOOPBACK, NotInstalled, free_port, redis, running, wait_until
from apps.simulator.isolation import ChildFailed

PATIENCE_SECONDS = 120


class Reply(NamedTuple):
    body: bytes
    location: str


class Portal:
    def __init__(self, port: int, process_id: int, has_redis: bool) -> None:
        self.port, self.process_id, self.has_redis = port, process_id, has_redis
        self.user = User.objects.filter(username="bench").first() or add_user("bench", Role.SUPERVISOR)[0]
        self.in_process = Client(SERVER_NAME=LOOPBACK)
        self.in_process.force_login(self.user)
        session, csrf = self.in_process.cookies[settings.SESSION_COOKIE_NAME].value, secrets.token_hex(16)
        self.as_browser = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={session}; csrftoken={csrf}", "X-CSRFToken": csrf}
        self.as_program = {
            "Authorization": f"Bearer {issue_token(self.user)}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    def connect(self) -> HTTPConnection:
        return HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE_SECONDS)

    def browse(self, path: str, body: bytes | None = None, form: str = "application/x-www-form-urlencoded") -> Reply:
        with closing(self.connect()) as connection:
            return exchange(connection, path, body, self.as_browser | {"Content-Type": form})

    def call(self, path: str, body: object = None) -> Any:
        with closing(self.connect()) as connection:
            sent = None if body is None else json.dumps(body).encode()
            return json.loads(exchange(connection, path, sent, self.as_program).body)

    def messages(self, path: str) -> Iterator[Any]:
        """What a WebSocket sends, until it closes. The server's frames are whole, unmasked and JSON."""
        host = f"{LOOPBACK}:{self.port}"
        headers = self.as_browser | {
            "Host": host,
            "Origin": f"http://{host}",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
        }
        lines = [f"GET {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        with socket.create_connection((LOOPBACK, self.port), PATIENCE_SECONDS) as link, link.makefile("rb") as stream:
            link.sendall("\r\n".join(lines).encode())
            if b" 101 " not in stream.readline():
                raise ChildFailed(f"{path} refused a WebSocket.")
            while stream.readline().strip():
                pass
            while stream.read(1) == b"\x81":
                length = stream.read(1)[0]
                if length > 125:
                    length = int.from_bytes(stream.read(2 if length == 126 else 8))
                yield json.loads(stream.read(length))


def exchange(connection: HTTPConnection, path: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
    """An error is never timed as if it were an answer."""
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    reply = Reply(response.read(), response.getheader("Location", ""))
    if response.status >= (300 if body is None else 400):
        raise ChildFailed(f"{path} answered {response.status}.")
    return reply


@contextmanager
def serving(plan: Plan, **more_settings: str) -> Iterator[Portal]:
    """With its workers, and Redis if that is installed, once it has caught up with the estate."""
    periodic.run_due()
    put_off_turns()
    with ExitStack() as stack:
        with suppress(NotInstalled):
            more_settings["REDIS_URL"] = stack.enter_context(redis(plan.folder))
        port = free_port()
        command = [sys.executable, "-m", "django", "serve", f"--port={port}"]
        process = stack.enter_context(running(command, plan.folder / "serve.log", port, os.environ | more_settings))
        portal = Portal(port, process.pid, "REDIS_URL" in more_settings)
        portal.call("/api/v1/investigations", {"question": plan.large.paper.cases[0].question})
        wait_until(is_idle, "the portal to fall idle", 600)
        yield portal


def put_off_turns(by: timedelta = timedelta(days=1)) -> None:
    """A whole fleet's silence opens hundreds of incidents, on which the agents would keep every core busy."""
    with one_at_a_time():
        jobs = Job.objects.filter(kind="turn", attempts=0)
        queued = dict(Turn.objects.filter(pk__in=jobs.values("subject_id")).values_list("pk", "incident_id"))
        jobs.delete()
        Turn.objects.filter(waiting_for__in=queued.values()).delete()
        again = Turn.objects.filter(pk__in=queued)
        again.update(state=TurnState.WAITING, waiting_for=F("incident_id"), running_for=None)
        Turn.objects.exclude(waiting_for=None).update(due_at=clock.now() + by, awaited=None)


def is_idle() -> bool:
    put_off_turns()
    return not (Observation.objects.filter(triaged__in=[False]).exists() or Job.objects.exists())
