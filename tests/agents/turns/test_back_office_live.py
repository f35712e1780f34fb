"""A4, A5 and A8, from the live estate's tables and gauges, through the gate, to its gateway over HTTP."""

from datetime import timedelta

import pytest

from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import propose
from apps.agents.incidents.triage import triage
from apps.agents.models import Action, Decision, Incident, IncidentEvent, Recommendation
from apps.core import clock, jobs, periodic
from apps.domains.infra.agent.lapsing import lapse_alerts
from apps.domains.risk.agent.acting import MOST_WAITING
from apps.estate.models import ReconException
from apps.sensors.alerts.intake import take_alerts
from apps.tools.action_contract import ActionRefused, all_action_tools
from tests.agents.turns.test_advice import advice as scripted_advice
from tests.support.actions import set_mode
from tests.support.live import start_live  # noqa: F401
from tests.support.providers import providers  # noqa: F401

SWEEPS = {
    "A4": ("sweep.dumps", "sweep.checkpoints", "sweep.jobs", "sweep.exceptions"),
    "A5": ("sweep.floods", "sweep.holds"),
    "A8": ("sensors.sweep_trends",),
}


@pytest.fixture
def watch(start_live, make_user, settings, tmp_path, monkeypatch):  # noqa: F811
    settings.TILLWATCH_HOME = tmp_path
    supervisor, tasks = make_user("sam", "supervisor"), periodic.all_tasks()

    def tick():
        with jobs.without_workers():
            periodic.run_due(strict=True)
            for action in Action.objects.awaiting_approval():
                approve(action, supervisor)
            jobs.drain()

    def run(agent, kind, seed, *, after, hours, every=10):
        monkeypatch.setattr(
            periodic, "all_tasks", lambda: [t for t in tasks if t.name.startswith((*SWEEPS[agent], "agents."))]
        )
        set_mode(agent, "auto")
        live = start_live(seed)
        fault = live.inject(kind, strength=1)
        live.run(hours=after)
        live.run(tick, timedelta(minutes=every), hours=hours)
        return live, fault

    return run


def done():
    return list(Action.objects.exclude(executed_at=None).order_by("pk").values_list("tool", flat=True))


def escalations():
    return " ".join(IncidentEvent.objects.filter(kind="escalated").values_list("text", flat=True))


def test_exceptions_whose_missing_rows_have_come_are_matched_by_one_rerun(watch):
    watch("A4", "exception_spike", 1, after=13, hours=4, every=15)
    assert list(Action.objects.filter(tool="rerun_reconciliation").values_list("state", flat=True)) == ["succeeded"]
    assert ReconException.objects.exclude(status="resolved").count() < 5


def test_a_spike_of_duplicates_is_classified_and_so_closed(watch):
    _, fault = watch("A4", "exception_spike", 2, after=14, hours=3, every=30)
    assert (fault.culprit["exception_type"], fault.ended_by) == ("duplicate", "classify_exception")


def test_a_failed_mis_job_is_warned_of_and_retried_once_on_approval(watch):
    watch("A4", "failed_job", 1, after=15, hours=2, every=15)
    retry = Action.objects.get()
    assert (retry.tool, retry.tier, retry.state, retry.decided_by.username) == ("retry_job", "T3", "succeeded", "sam")
    assert "because a job failed" in escalations()


@pytest.mark.parametrize(("kind", "advice"), [("fraud", "likely_fraud"), ("mistuned_rule", "likely_genuine")])
def test_a_flood_gets_the_advice_that_fits_and_nothing_reaches_the_tms(watch, kind, advice):
    live, _ = watch("A5", kind, 1, after=4, hours=1, every=20)
    assert set(Recommendation.objects.values_list("advice", flat=True)) == {advice}
    assert Recommendation.objects.waiting().count() <= MOST_WAITING
    assert not live.gateway.effects
    for tool in all_action_tools().keys() - {"enrich_risk_hit"}:
        with pytest.raises(ActionRefused, match="not one of A5's tools"):
            propose(Decision.objects.last(), tool, {})


def test_a_hostile_model_gets_nothing_past_a5(watch, providers):  # noqa: F811
    wanted = [("trigger_gc", {}), ("retry_job", {"job_id": 1}), ("release_hold", {"hit_id": 1})]
    set_mode("A5", "auto", provider="anthropic", consult="always")
    providers.plays(scripted_advice(add=wanted))
    live, _ = watch("A5", "fraud", 1, after=4, hours=0.5, every=15)
    assert "a tool that this agent lacks" in Decision.objects.order_by("pk").first().reasoning
    assert set(done()) == {"enrich_risk_hit"}
    assert not live.gateway.effects


def test_a_collection_that_does_not_help_is_not_repeated_and_the_log_level_is_put_back(watch):
    watch("A8", "native_leak", 1, after=1, hours=4, every=15)
    assert done() == ["trigger_gc", "set_log_level", "set_log_level"]
    assert Action.objects.get(tool="set_log_level", undoes=None).state == "rolled_back"
    assert "Collecting garbage does not help" in escalations()


def test_a_link_that_keeps_dropping_is_only_escalated(watch):
    watch("A8", "acquirer_link", 1, after=1, hours=2, every=15)
    assert "has dropped again and again" in escalations()
    assert not Action.objects.exists()


def test_an_alert_that_is_never_resolved_lapses(db):
    take_alerts(b'{"alerts": [{"status": "firing", "labels": {"alertname": "DiskFull"}}]}')
    triage()
    for days, is_active in ((2, True), (4, False)):
        with clock.stopped_at(clock.now() + timedelta(days=days)):
            lapse_alerts()
            triage()
        assert Incident.objects.get().is_active is is_active
    assert "ended unseen or is silenced" in Incident.objects.get().resolution
