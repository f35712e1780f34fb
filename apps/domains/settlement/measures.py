"""Measures of settlement."""

from datetime import timedelta

from django.db.models import Count, F, Min, Q, QuerySet

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models import Action, Finding
from apps.core import clock
from apps.estate.models import Checkpoint, ReconException
from apps.sensors.conditions import Kind

USEFUL_NOTICE = timedelta(minutes=30)
RESCUES = ("retry_job", "rerun_reconciliation")
LONGEST_LAG = timedelta(days=31)  # from a settlement date to its exceptions; it keeps the query on that index


def exceptions(window: Window) -> Tallies:
    dates = (window.start - LONGEST_LAG).date(), (window.end + timedelta(days=1)).date()
    due = ReconException.objects.filter(
        settlement_date__range=dates, sla_due_at__lte=clock.now(), **window.on("inserted_at")
    )
    counts = due.aggregate(part=Count("id", filter=Q(resolved_at__lte=F("sla_due_at"))), whole=Count("id"))
    return {"exceptions_in_time": Tally(**counts)}


def warnings(window: Window) -> Tallies:
    checkpoints = Checkpoint.objects.filter(**window.on("due_at"))
    shown = Finding.objects.filter(condition=Kind.CHECKPOINT_AT_RISK, incident__isnull=False)
    firsts = shown.values_list("subject_ref", "qualifier").annotate(Min("raised_at"))
    warned_at = {(day, name): at for day, name, at in firsts}
    in_time, in_vain = [], []
    for each in checkpoints:
        warning = warned_at.get((each.settlement_date.isoformat(), each.checkpoint))
        is_missed = not each.completed_at or each.completed_at > each.due_at
        if is_missed:
            in_time.append(warning is not None and warning <= each.due_at - USEFUL_NOTICE)
        if warning and (is_missed or not _was_acted_on(shown.filter(subject_ref=each.settlement_date.isoformat()))):
            in_vain.append(not is_missed)
    return {"misses_warned": Tally.of(in_time), "false_warnings": Tally.of(in_vain)}


def _was_acted_on(findings: QuerySet[Finding]) -> bool:
    """A warning that led to a rescue was not false, and nothing shows that it was true."""
    mending = Action.objects.filter(tool__in=RESCUES, state=Action.State.SUCCEEDED)
    return mending.filter(incident__in=findings.values("incident")).exists()
