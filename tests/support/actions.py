"""A gateway on the loopback interface, and short ways to an incident, a decision and an action."""

import json
import threading
from dataclasses import dataclass
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from apps.agents.actions.proposing import record_decision
from apps.agents.models import Action, Finding, Incident
from apps.agents.models.incidents import key_of
from apps.agents.schedules import attend_to_actions
from apps.core import clock, jobs
from apps.estate import models as tables
from apps.policy.models import Policy

TOKEN = "a-token-for-the-gateway"


@dataclass
class Request:
    tool: str
    key: str
    body: dict
    authorization: str


class Gateway(ThreadingHTTPServer):
    """Keeps the contract: `effects` has each key's first request, and `requests` has them all.

    Each item of `script` answers one request in its place: `(status, body)`, or a function of the request that
    returns that, or None to hang up. `previous` is what a success says it replaced.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/actions"
        self.requests, self.script, self.previous, self._done = [], [], None, {}

    @property
    def effects(self):
        return list(self._done.values())

    def perform(self, request):
        self._done.setdefault(request.key, request)
        return 200, {"detail": "Done.", "previous": self.previous}

    def perform_and_hang_up(self, request):
        self.perform(request)

    def answer(self, request):
        self.requests.append(request)
        step = self.script.pop(0) if self.script else self.perform
        return step(request) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tool = self.path.removeprefix("/actions/")
        answer = self.server.answer(Request(tool, self.headers["Idempotency-Key"], body, self.headers["Authorization"]))
        if answer:
            status, content = answer
            self.send_response(status)
            self.send_header("Location", "/actions/elsewhere")
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(settings, tmp_path):
    """Also gives the test a home of its own, since an exported head outlives the chain of the test before."""
    with Gateway() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.TMS_ACTIONS_URL, settings.TMS_ACTIONS_TOKEN, settings.TILLWATCH_HOME = server.url, TOKEN, tmp_path
        yield server
        server.shutdown()


def set_mode(agent, mode, **limits):
    Policy.objects.update_or_create({"mode": mode, **limits}, agent=agent)


def add_terminals(estate, count, **values):
    serials = [f"SN{number:05}" for number in range(count)]
    estate.add_all(tables.Terminal, [{"serial_number": serial, "status": "online", **values} for serial in serials])
    return serials


def add_template(estate, config_type="parameter", **values):
    row = {"config_type": config_type, "version": "2", "is_active": True} | values
    return estate.add_all(tables.Template, [row])[0]["id"]


def make_incident(serials=(), agent="A2", data=None, **fields):
    """With an open finding, carrying `data`, on each terminal."""
    fingerprint = {"failure_mode": "drift"}
    usual = {"domain": "config", "condition": "config.drift", "subject_type": "cohort", "severity": "low"}
    incident = Incident.objects.create(
        agent=agent,
        fingerprint=fingerprint,
        fingerprint_key=key_of(fingerprint),
        started_at=clock.now(),
        **usual | fields,
    )
    shared = {"incident": incident, "condition": incident.condition, "data": data or {}, "raised_at": clock.now()}
    Finding.objects.bulk_create(
        Finding(key=serial, subject_type="terminal", subject_ref=serial, **shared) for serial in serials
    )
    return incident


def make_decision(incident, confidence=0.95, **fields):
    return record_decision(incident, confidence=confidence, **fields)


def settle(action=None, **later):
    """Do whatever is due, now or as much `later` as a timedelta's arguments say. Returns the action afresh."""
    with clock.stopped_at(clock.now() + timedelta(**later)):
        attend_to_actions()
        jobs.drain()
    return action and Action.objects.get(pk=action.pk)
