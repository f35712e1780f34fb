"""One real record of every kind, all about one merchant or the whole estate, with a mark in all their text."""

from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import override_settings

from apps.accounts.models import User
from apps.accounts.tokens import issue_token
from apps.agents.actions import approving, proposing, tasks
from apps.agents.incidents import lifecycle
from apps.agents.models import NoticeRoute, Recommendation, WatchedQuery
from apps.agents.outcomes.feedback import judge
from apps.core import clock, jobs
from apps.domains import baselines
from apps.domains.payments.disputes import uploads
from apps.estate import models as tables
from apps.investigations import service
from apps.investigations.scope.subject import Scope
from apps.playbooks import service as playbooks
from apps.policy import learned
from apps.policy.models import Breaker, Demotion, MaintenanceWindow
from apps.queries.models import SavedQuery
from apps.queries.query import Query
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation
from apps.tools.lookups import find_terminals
from tests.support.actions import make_decision, set_mode, settle
from tests.support.incidents import FindingFactory, IncidentFactory
from tests.support.reports import full_report, stored
from tests.support.secret_estate import WHEN, add_rows, keys_of

MARK = "xyzzy"
TEXT = f"=1+1 <b>{MARK}</b> [a](//b)"  # a formula, markup and a link, wherever it is not kept as text
OWNER, OTHER = keys_of(1), keys_of(0)
OPEN_HIT = 100
LISTING = Query(dataset="terminals")


def disputes_file():
    return SimpleUploadedFile(f"{MARK}.csv", f"rrn,remark\n{OWNER['rrn']},{TEXT}\n".encode())


@pytest.fixture
def world(estate, gateway, make_user):
    """Its attributes fill the {names} in a call's address and body."""
    cache.clear()
    add_rows(estate, 0), add_rows(estate, 1)
    estate.add(tables.RiskHit, id=OPEN_HIT, rule_id=1, status="Hold")
    renamed = "UPDATE payout_items SET bank_transfer_ref = 'FT1' WHERE merchant_mid = %s"
    estate.execute(tables.PayoutItem, renamed, [OWNER["mid"]])
    estate.add(tables.Terminal, id=100, serial_number="PORT1", merchant_id=OWNER["mid"], area="Harbour")
    owner, chief = make_user("owner", merchants=[OWNER["mid"]]), make_user("chief", "supervisor")
    issue_token(owner, TEXT)
    file = uploads.upload(TEXT, disputes_file().read(), owner)
    jobs.drain()
    report = _report(owner)
    return SimpleNamespace(
        **OWNER,
        **_incidents(owner, chief, report),
        **_limits(chief),
        owner=owner,
        chief=chief,
        report=report.ref,
        answered=service.run_now(service.open_investigation(TEXT, owner, scope=Scope.of_query(LISTING))).ref,
        saved_query=SavedQuery.objects.create(
            name=TEXT, owner=owner, stored={"dataset": "terminals"}, is_shared=True
        ).pk,
        disputes=file.pk,
        day=WHEN.date(),
        bank_reference="FT1",
        area="Harbour",
    )


def _report(owner):
    visit = {"tool": "escalate_to_field_ops", "params": {"serial_numbers": [OWNER["serial_number"]], "reason": TEXT}}
    report = full_report(
        f"{TEXT} {{}}",
        suggested_actions=[{"description": TEXT, "risk_tier": "T3", **visit}],
        affected={"count": 3, "evidence_id": "E1", "field": "terminals"},
    )
    report.evidence[0].tool, report.evidence[0].params = find_terminals.name, {"mid": OWNER["mid"]}
    return stored(report, owner)


def _incidents(owner, chief, report):
    about = {"subject_ref": OWNER["serial_number"], "mid": OWNER["mid"]}
    incident, sibling, merged = IncidentFactory.create_batch(3, config=True, title=TEXT, summary=TEXT, **about)
    data = {"config_type": "parameter", "template_id": 1, "message": TEXT}
    findings = [
        FindingFactory(incident=each, qualifier=f"{TEXT} {number}", mid=OWNER["mid"], data=data)
        for number, each in enumerate([incident, incident, sibling, merged])
    ]
    lifecycle.merge(merged, incident, chief)
    lifecycle.comment(incident, owner, TEXT)
    incident.investigations.add(report)
    seen = {"source": Source.SWEEP, "kind": Kind.DRIFT, "subject_type": SubjectType.TERMINAL, "data": data}
    Observation.objects.create(key="1", occurred_at=WHEN, received_at=WHEN, triaged=True, **seen, **about)

    set_mode("A2", "suggest")
    decision = make_decision(incident, reasoning=TEXT, evidence=[TEXT], investigation_ref=report.ref)
    judge(chief, decision, "right", TEXT)
    waiting = proposing.propose(decision, "regenerate_config_artifact", {"template_id": 1}, rationale=TEXT)
    done = _carried_out(chief, "quarantine_template", template_id=1)
    advice = _carried_out(chief, "enrich_risk_hit", hit_id=OPEN_HIT, advice="likely_genuine", reason=TEXT)
    return {
        "incident": incident.ref,
        "sibling": sibling.ref,
        "merged": merged.ref,
        "finding": findings[0].pk,
        "decision": decision.ref,
        "waiting": waiting.ref,
        "waiting_id": waiting.pk,
        "binding": waiting.binding,
        "task": _by_hand(chief, "trigger_gc").ref,
        "in_hand": tasks.take(_by_hand(chief, "set_log_level", level="debug"), chief).ref,
        "done": done.ref,
        "advice": Recommendation.objects.get(action=advice).pk,
    }


def _by_hand(chief, tool, **params):
    with override_settings(TMS_ACTIONS_URL=""):
        return settle(approving.approve(proposing.propose(User.objects.get(username="proposer"), tool, params), chief))


def _carried_out(chief, tool, **params):
    proposer = User.objects.get_or_create(username="proposer", is_superuser=True)[0]
    action = settle(approving.approve(proposing.propose(proposer, tool, params, rationale=TEXT), chief, TEXT))
    assert action.state == "succeeded", action.explanation
    return action


def _limits(chief):
    playbooks.activate(chief, playbooks.draft(chief, "pushes", title=TEXT, domain="config", body=TEXT))
    learned.override_value(chief, "push_retries", "", 2)
    now = clock.now()
    NoticeRoute.objects.create(name=TEXT, channels=["pager"])
    return {
        "playbook": playbooks.draft(chief, "pushes", body=f"{TEXT} again").pk,
        "baseline": baselines.take(chief, MARK, baselines.window_of(days=7)).name,
        "breaker": Breaker.objects.create(tool=MARK, failures=3, opened_at=now).pk,
        "demotion": Demotion.objects.create(agent="A1", reason=TEXT, demoted_at=now).pk,
        "watched": WatchedQuery.objects.create(name=TEXT, headline=TEXT, threshold=1, created_by=chief).pk,
        "window": MaintenanceWindow.objects.create(name=TEXT, starts_at=WHEN.replace(hour=0), ends_at=WHEN).pk,
    }
