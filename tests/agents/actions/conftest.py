from dataclasses import dataclass

import pytest

from apps.agents.actions.proposing import propose
from apps.agents.models import Incident
from apps.estate import models as tables
from tests.support.actions import add_template, add_terminals, gateway, make_decision, make_incident, set_mode  # noqa: F401
from tests.support.tms import tms  # noqa: F401


@dataclass
class Drift:
    """Thirty terminals that lack a template, and A2 in auto mode."""

    serials: list
    template_id: int
    incident: Incident

    def params(self, number=0):
        return {"serial_number": self.serials[number], "template_id": self.template_id}

    def push(self, number=0, by=None, confidence=None):
        return propose(by or make_decision(self.incident), "trigger_config_push", self.params(number), confidence)

    def push_to_cohort(self, count):
        params = {"serial_numbers": self.serials[:count], "template_id": self.template_id}
        return propose(make_decision(self.incident), "push_config_to_cohort", params)


@pytest.fixture
def drift(estate, gateway):  # noqa: F811
    serials, template_id = add_terminals(estate, 30, area="North", group_name="Cafes"), add_template(estate)
    veterans = [{"serial_number": f"OLD{number}"} for number in range(10)]  # on which it has long run
    estate.add_all(tables.Terminal, [row | {"status": "online", "parameter_config_version": "2"} for row in veterans])
    taken = {"template_id": template_id, "config_type": "parameter", "version": "2", "status": "acknowledged"}
    estate.add_all(tables.Push, [row | taken for row in veterans])
    set_mode("A2", "auto")
    return Drift(serials, template_id, make_incident(serials, data={"template_id": template_id}))


@pytest.fixture
def sam(make_user):
    return make_user("sam", "supervisor")


@pytest.fixture
def notices(monkeypatch):
    sent = {}
    monkeypatch.setattr(
        "apps.agents.actions.announcing.send_notice", lambda key, *text, **more: sent.setdefault(key, "\n".join(text))
    )
    return sent
