"""Pushes whose fate a test writes into the estate. Import `shop` and `gateway`."""

from datetime import timedelta

import pytest

from apps.agents.actions.proposing import propose
from apps.agents.models import Action, Outcome
from apps.agents.outcomes.labelling import label_due
from apps.core import clock, jobs
from apps.estate import models as tables
from tests.support.actions import add_template, add_terminals, gateway, make_decision, make_incident, set_mode, settle  # noqa: F401
from tests.support.estates import NOW


def later(minutes):
    return clock.stopped_at(NOW + timedelta(minutes=minutes))


class Shop:
    """A2 in auto mode, and 200 terminals that lack a template. Times are minutes from NOW."""

    def __init__(self, estate, server):
        self.estate, self.gateway = estate, server
        self.serials = add_terminals(estate, 200, heart=None, model="M1", connectivity="wifi")
        self.template_id = add_template(estate)
        self.incident = self.new_incident()
        set_mode("A2", "auto")

    def new_incident(self):
        about = {"template_id": self.template_id}
        return make_incident(self.serials[:40], data=about, scope={"kind": "push", **about}, summary="Drift")

    def push(self, number=0, at=0, confidence=0.95, by=None, **decision):
        params = {"serial_number": self.serials[number], "template_id": self.template_id}
        with later(at):
            action = propose(by or make_decision(self.incident, confidence, **decision), "trigger_config_push", params)
            return settle(action)

    def log(self, number, status, at=0, applied=True, **more):
        row = {"template_id": self.template_id, "config_type": "parameter", "version": "2"} | more
        self.estate.add(
            tables.Push,
            serial_number=self.serials[number],
            status=status,
            inserted_at=NOW + timedelta(minutes=at),
            **row,
        )
        if status == "acknowledged" and applied:
            self.set(number, parameter_config_version="2")

    def set(self, number, **values):
        changes = ", ".join(f"{name} = '{value}'" for name, value in values.items())
        self.estate.execute(
            tables.Terminal, f"UPDATE tms_terminals SET {changes} WHERE serial_number = '{self.serials[number]}'"
        )

    def drop(self, number, at):
        self.set(number, status="offline")
        self.estate.add(
            tables.StatusLog,
            serial_number=self.serials[number],
            status="offline",
            logged_at=NOW + timedelta(minutes=at),
        )

    def look(self, *minutes):
        for each in minutes:
            with later(each):
                label_due()

    def verified(self, results, start=0, **decision):
        """One labelled push for each result, ten minutes apart, without troubling the breaker."""
        for place, worked in enumerate(results):
            action = self.push(place % 20, start + 10 * place, **decision)
            assert action.state == Action.State.SUCCEEDED
            Outcome.objects.filter(action=action).update(
                due_at=None, labelled_at=action.finished_at, label="resolved" if worked else "no_effect"
            )
            Outcome.objects.filter(action=action, horizon=120).update(is_latest=True, is_conclusive=True)


@pytest.fixture
def shop(estate, gateway):  # noqa: F811
    with jobs.without_workers():
        yield Shop(estate, gateway)
