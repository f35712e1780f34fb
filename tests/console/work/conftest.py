from dataclasses import dataclass

import pytest
from django.core.cache import cache

from apps.agents.actions.proposing import propose
from apps.agents.models import Action, Decision, Incident
from tests.support.actions import add_template, add_terminals, gateway, make_decision, make_incident, set_mode  # noqa: F401
from tests.support.reports import full_report, stored

MARKUP = "<b>{}</b>"


@pytest.fixture(autouse=True)
def _nothing_cached():
    cache.clear()


@dataclass
class Case:
    incident: Incident
    decision: Decision
    push: Action
    quarantine: Action


@pytest.fixture
def case(estate, gateway):  # noqa: F811
    """An incident on 30 terminals, with a diagnosis and two actions that await approval. All its text is markup."""
    set_mode("A2", "suggest")
    serials, template = add_terminals(estate, 30), add_template(estate, name=MARKUP.format("template"))
    title, scope = MARKUP.format("title"), {"kind": "push", "template_id": template}
    incident = make_incident(serials, data={"template_id": template}, title=title, summary=title, scope=scope)
    incident.investigations.add(report := stored(full_report(MARKUP)))
    decision = make_decision(incident, reasoning=MARKUP.format("reasoning"), investigation_ref=report.ref)
    why = MARKUP.format("rationale")
    push = propose(
        decision, "push_config_to_cohort", {"template_id": template, "serial_numbers": serials}, rationale=why
    )
    return Case(incident, decision, push, propose(decision, "quarantine_template", {"template_id": template}))
