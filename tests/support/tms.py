"""Terminals that answer what the gateway is asked, minute by minute. It shares nothing with the simulator."""

from collections import Counter
from datetime import timedelta

import pytest

from apps.agents.actions.approving import ActionRefused, approve
from apps.agents.actions.calls import serials_in
from apps.agents.actions.proposing import propose
from apps.agents.actions.withdrawing import withdraw_outdated
from apps.agents.incidents.timeline import request_turn
from apps.agents.models import Action, Finding
from apps.agents.outcomes.labelling import label_due
from apps.agents.schedules import attend_to_actions, start_turns
from apps.core import clock, jobs
from apps.estate import models as tables
from apps.investigations.models import Investigation
from tests.support.actions import make_decision, make_incident, set_mode
from tests.support.estates import NOW

MINUTE = timedelta(minutes=1)


class Tms:
    """`size` terminals on version 1, and an active template of version 2. A2 is in auto mode."""

    def __init__(self, estate, gateway, size=400, **template):
        self.estate, self.gateway, self.now, self._seen = estate, gateway, NOW, 0
        self.serials = [f"SN{number:04}" for number in range(size)]
        usual = {"status": "online", "heart": NOW, "parameter_config_version": "1", "app_version": "1"}
        rows = [
            usual | {"serial_number": serial, "model": f"P{n % 2}", "area": "North" if n % 3 else "South"}
            for n, serial in enumerate(self.serials)
        ]
        estate.add_all(tables.Terminal, rows)
        row = {"name": "Base", "config_type": "parameter", "version": "2", "is_active": True} | template
        self.template = estate.add(tables.Template, **row, inserted_at=NOW - timedelta(days=13))
        self.template_id = self.template["id"]
        self.kills_after = None  # minutes, if the template takes a terminal offline
        self.answer, self.applies = "acknowledged", True
        self.pushed, self.steps, self.dying, self.unheard = Counter(), [], {}, set()
        self.jobs = {}  # the terminal that each pushes to, by its id
        set_mode("A2", "auto")

    def incident(self, serials, raised_at=None):
        data = {"template_id": self.template_id, "config_type": self.template["config_type"]}
        about = {"subject_type": "template", "subject_ref": self.template_id, "scope": {"kind": "push", **data}}
        with self.present():
            incident = make_incident(serials, data=data, **about)
        if raised_at:
            incident.findings.update(raised_at=raised_at)
        return incident

    def push(self, serials, by):
        """`by` is a user, or an incident whose agent proposes it."""
        tool, named = "push_config_to_cohort", {"serial_numbers": serials}
        if len(serials) == 1:
            tool, named = "trigger_config_push", {"serial_number": serials[0]}
        with self.present():
            proposer = by if hasattr(by, "username") else make_decision(by)
            return propose(proposer, tool, {"template_id": self.template_id, **named})

    def took(self, serials, at, *, applies=True):
        self._log_pushes(serials, "acknowledged", at)
        if applies:
            self.set(serials, parameter_config_version="2")

    def blame(self, cause="offline.bad_config"):
        body = {"cause": cause, "confidence": "high", "culprit": {"template_id": self.template_id}}
        return Investigation.objects.create(as_of=self.now, status="complete", cause=cause, body=body)

    def set(self, serials, **values):
        if serials:
            columns = ", ".join(f"{name} = '{value}'" for name, value in values.items())
            where = f"serial_number IN ({', '.join(map(repr, serials))})"
            self.estate.execute(tables.Terminal, f"UPDATE tms_terminals SET {columns} WHERE {where}")

    def log(self, serials, status):
        self.set(serials, status=status)
        rows = [{"serial_number": serial, "status": status, "logged_at": self.now} for serial in serials]
        self.estate.add_all(tables.StatusLog, rows)

    def present(self):
        return clock.stopped_at(self.now)

    def run(self, minutes=0, *, every=1, approver=None, turns=()):
        self._work(approver, turns)
        for _ in range(minutes // every):
            self.now += every * MINUTE
            self.live()
            self._work(approver, turns)

    def _work(self, approver, turns):
        with self.present(), jobs.without_workers():
            for incident in turns:
                request_turn(incident, "wait")
            if turns:
                start_turns()
                jobs.drain()
            withdraw_outdated()
            for action in Action.objects.awaiting_approval() if approver else ():
                try:
                    approve(action, approver)
                except ActionRefused:
                    continue
            attend_to_actions()
            jobs.drain()
            label_due()
        for request in self.gateway.effects[self._seen :]:
            self._seen += 1
            if "push" in request.tool:
                self.deliver(serials_in(request.body))
            elif request.tool == "retry_job":
                self.deliver([self.jobs[request.body["job_id"]]])

    def deliver(self, serials):
        self.pushed.update(serials)
        self.steps.append(len(serials))
        self._log_pushes(serials, self.answer, self.now)
        if self.answer == "acknowledged" and self.applies:
            self.set(serials, parameter_config_version="2")
            drifting = Finding.objects.filter(subject_ref__in=serials, condition="config.drift", cleared_at=None)
            drifting.update(cleared_at=self.now)
        if self.kills_after:
            self.dying |= dict.fromkeys(serials, self.now + self.kills_after * MINUTE)

    def live(self):
        for serial, at in list(self.dying.items()):
            if at <= self.now:
                self.set([serial], status="offline", heart=f"{self.dying.pop(serial):%F %T}")
                self.estate.add(tables.StatusLog, serial_number=serial, status="offline", logged_at=at)
        heard = f"status = 'online' AND serial_number NOT IN ({', '.join(map(repr, self.unheard))})"
        self.estate.execute(tables.Terminal, f"UPDATE tms_terminals SET heart = '{self.now:%F %T}' WHERE {heard}")

    def _log_pushes(self, serials, status, at):
        row = {name: self.template[name] for name in ("config_type", "version")} | {"template_id": self.template_id}
        row |= {"status": status, "inserted_at": at, "sent_at": at, "answered_at": None if status == "sent" else at}
        self.estate.add_all(tables.Push, [row | {"serial_number": serial} for serial in serials])


def fresh(action):
    return Action.objects.get(pk=action.pk)


@pytest.fixture
def tms(estate, gateway):
    return Tms(estate, gateway)
