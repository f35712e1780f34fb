from datetime import timedelta

import pytest

from apps.agents.incidents.timeline import request_turn
from apps.agents.models import Action, Decision
from apps.agents.schedules import attend_to_actions, end_waits, start_turns
from apps.core import clock, jobs
from apps.estate import models as tables
from tests.support.actions import gateway, make_incident, set_mode  # noqa: F401
from tests.support.deployments import PUSHED_AT, Deployments, serial
from tests.support.estates import NOW


class Desk:
    """A2 in auto mode, a fleet with a usual history, and a template that some terminals have not taken."""

    def __init__(self, estate, server):
        self.estate, self.gateway = estate, server
        set_mode("A2", "auto")

    def behind(self, replies, changes=None, template=None, **push):
        """`replies` gives the tries of each terminal that is behind, by its number. The others accept."""
        self.fleet = Deployments(self.estate, 120, changes)
        self.fleet.usual_pushes()
        self.template = self.fleet.template(**template or {})
        self.template_id, tries = self.template["id"], {serial(number): each for number, each in replies.items()}
        applies = push.pop("applies", lambda terminal: terminal["serial_number"] not in tries)
        self.fleet.push(
            self.template, lambda t: tries.get(t["serial_number"], ["acknowledged"]), applies=applies, **push
        )
        data = {"template_id": self.template_id, "config_type": self.template["config_type"]}
        about = {"subject_type": "template", "subject_ref": self.template_id, "scope": {"kind": "push", **data}}
        self.incident = make_incident(tries, data=data, **about)
        self.incident.findings.update(raised_at=PUSHED_AT)
        return self.incident

    def turn(self, minutes=0):
        with clock.stopped_at(NOW + timedelta(minutes=minutes)):
            request_turn(self.incident, "wait")
        self.tick(minutes)
        return Decision.objects.order_by("pk").last()

    def tick(self, minutes):
        with clock.stopped_at(NOW + timedelta(minutes=minutes)), jobs.without_workers():
            self.estate.execute(tables.Terminal, f"UPDATE tms_terminals SET heart = '{clock.now():%F %T}'")
            attend_to_actions()
            end_waits()
            start_turns()
            jobs.drain()

    def set_status(self, number, status):
        where = f"serial_number = '{serial(number)}'"
        self.estate.execute(tables.Terminal, f"UPDATE tms_terminals SET status = '{status}' WHERE {where}")

    def answer(self, number, status, minutes, checksum=None):
        at = NOW + timedelta(minutes=minutes)
        replies = lambda terminal: [status] * (terminal["serial_number"] == serial(number))  # noqa: E731
        self.fleet.push(self.template, replies, at=at, **{"checksum": checksum} if checksum else {})

    @property
    def proposed(self):
        return [(each.tool, each.device_count, each.state) for each in Action.objects.order_by("pk")]

    @property
    def done(self):
        return [(request.tool, request.body.get("serial_number")) for request in self.gateway.effects]

    @property
    def escalations(self):
        return " ".join(self.incident.events.filter(kind="escalated").values_list("text", flat=True))


@pytest.fixture
def desk(estate, gateway):  # noqa: F811
    return Desk(estate, gateway)
