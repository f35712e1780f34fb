"""Alerts, MQTT messages, questions and approvals that flow without a break, and a record of what was acknowledged."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
from django.db import Error, connections

from apps.accounts.roles import Role
from apps.accounts.tokens import issue_token
from apps.accounts.users import add_user
from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import propose
from apps.agents.models import Action
from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.models import Terminal
from apps.investigations.models import Investigation
from apps.sensors.models import Observation
from tests.deployment.site import PATIENCE
from tests.support.servers import wait_until

KINDS = ("alerts", "messages", "questions", "actions")


class Traffic:
    def __init__(self, site):
        self.site, self.acknowledged = site, {kind: [] for kind in KINDS}
        self.publishing, self._stopping = threading.Lock(), threading.Event()
        self._operator, self._supervisor = (add_user(role.value, role)[0] for role in (Role.OPERATOR, Role.SUPERVISOR))
        self.headers = {"Authorization": f"Bearer {issue_token(self._supervisor)}"}
        self._serials = list(Terminal.objects.order_by("pk").values_list("serial_number", flat=True))
        self._began = clock.now().isoformat()

    def __enter__(self):
        self._http, self._pool = httpx.Client(headers=self.headers, trust_env=False, timeout=30), ThreadPoolExecutor(5)
        steps = {self._alert: 0.2, self._publish: 0.5, self._ask: 1, self._act: 1, self._run_the_estate: 1}
        self._flows = [self._pool.submit(self._flow, *each) for each in steps.items()]
        return self

    def __exit__(self, *error):
        self._stopping.set()
        self._pool.shutdown()
        self._http.close()

    def settle(self, *kinds):
        """Wait until more is acknowledged, and all of it so far has been carried out exactly once."""
        before = {kind: len(self.acknowledged[kind]) for kind in kinds or KINDS}

        def has_more():
            for flow in self._flows:
                assert not flow.done(), flow.result()
            return all(len(self.acknowledged[kind]) > count for kind, count in before.items())

        wait_until(has_more, "more to be acknowledged", PATIENCE)
        for kind, owed in {kind: set(self.acknowledged[kind]) for kind in before}.items():
            done = getattr(self, f"_{kind}_done")
            wait_until(lambda owed=owed, done=done: owed <= set(done()), f"all {kind} to be done", PATIENCE)
            assert max(Counter(done()).values()) == 1, f"one of the {kind} was done twice"

    def post_alerts(self, host, names):
        alerts = [{"labels": {"alertname": "Busy", "instance": name}, "startsAt": self._began} for name in names]
        reply = self._http.post(f"{host.url}/api/v1/webhooks/alertmanager", json={"alerts": alerts})
        if _is_acknowledgement(reply):
            self.acknowledged["alerts"] += names

    def _flow(self, step, pause):
        for number in itertools.count():
            if self._stopping.wait(pause):
                return
            with suppress(httpx.TransportError, Error, SourceUnavailable):  # not acknowledged, so nothing is owed
                step(number)
            connections.close_all()

    def _alert(self, number):
        for host in self.site.hosts:  # as a pair of Alertmanagers would
            with suppress(httpx.TransportError):
                self.post_alerts(host, [f"node-{number}"])

    def _publish(self, number):
        versions = [f"load-{number}-{each}" for each in range(20)]
        with self.publishing, self.site.broker.publisher() as publish:
            for serial, version in zip(self._serials, versions, strict=False):
                publish(f"ota/ack/{serial}", {"version": version, "result": "ok"})
        self.acknowledged["messages"] += versions

    def _ask(self, number):
        question = {"question": f"Why is {self._serials[number % len(self._serials)]} offline?"}
        reply = self._http.post(f"{self.site.hosts[number % 2].url}/api/v1/investigations", json=question)
        if _is_acknowledgement(reply):
            self.acknowledged["questions"].append(reply.json()["ref"])

    def _act(self, number):
        if number < len(self._serials):
            visit = {"serial_numbers": [self._serials[number]], "reason": f"Visit {number}"}
            approve(propose(self._operator, "escalate_to_field_ops", visit), self._supervisor)
            self.acknowledged["actions"].append(visit["reason"])

    def _run_the_estate(self, number):
        self.site.live.step(clock.now())

    def _alerts_done(self):
        stored = Observation.objects.filter(source="alertmanager").values_list("data", flat=True)
        return [data["labels"]["instance"] for data in stored]

    def _messages_done(self):
        stored = Observation.objects.filter(source="mqtt", data__version__startswith="load-")
        return [data["version"] for data in stored.values_list("data", flat=True)]

    def _questions_done(self):
        return [each.ref for each in Investigation.objects.exclude(status="running").only("pk")]

    def _actions_done(self):
        """By the gateway's own record, of those that the portal knows to have succeeded."""
        ended = Action.objects.filter(proposed_by=self._operator).exclude(finished_at=None)
        assert not list(ended.exclude(state="succeeded").values_list("state", "explanation"))
        known = {params["reason"] for params in ended.values_list("params", flat=True)}
        return [reason for effect in self.site.live.gateway.effects if (reason := effect.params.get("reason")) in known]


def _is_acknowledgement(reply):
    assert reply.is_success or reply.is_server_error or reply.status_code == 429, reply.text
    return reply.is_success
