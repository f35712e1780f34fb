from datetime import timedelta

from django.utils import timezone

from apps.agents.models import Incident
from apps.core import retention
from apps.investigations.models import Investigation, StoredEvidence
from apps.investigations.schedules import prune_reports
from apps.sensors.models import Observation
from apps.sensors.schedules import prune_observations
from apps.tools.models import ToolCall
from apps.tools.schedules import prune_tool_calls


def ago(days):
    return timezone.now() - timedelta(days=days)


def test_old_observations_go_once_triaged(db, settings):
    settings.OBSERVATION_DAYS = 10
    for key, days, triaged in (("old", 11, True), ("unseen", 11, False), ("new", 9, True)):
        Observation.objects.create(key=key, occurred_at=ago(99), received_at=ago(days), triaged=triaged)
    prune_observations()
    assert sorted(Observation.objects.values_list("key", flat=True)) == ["new", "unseen"]


def test_old_reports_go_with_their_ledgers_unless_another_record_needs_them(db, settings):
    settings.REPORT_DAYS = 10

    def report(question, days, status="complete", **more):
        row = Investigation.objects.create(question=question, as_of=ago(0), created_at=ago(days), status=status, **more)
        row.ledger.create(number=1, entry={})
        return row

    report("follow-up", 9, parent=report("old", 11))
    report("running", 11, "running")
    Incident.objects.create(started_at=ago(11)).investigations.add(report("cited", 11))
    prune_reports()
    assert sorted(Investigation.objects.values_list("question", flat=True)) == ["cited", "follow-up", "running"]
    assert StoredEvidence.objects.count() == 3


def test_one_run_is_bounded_and_takes_the_oldest(db, settings, monkeypatch):
    settings.REPORT_DAYS = 10
    ToolCall.objects.bulk_create(ToolCall(at=ago(n), tool=n, params={}, scans_fleet=False) for n in (9, *range(11, 20)))
    monkeypatch.setattr(retention, "MOST_BATCHES", 2)
    assert retention.prune(ToolCall.objects.all(), "at", batch=3) == 6
    assert set(ToolCall.objects.values_list("tool", flat=True)) == {"9", "11", "12", "13"}
    prune_tool_calls()
    assert ToolCall.objects.get().tool == "9"
