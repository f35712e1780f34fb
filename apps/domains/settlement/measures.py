"""Measures of settlement."""

from django.db.models import Min, QuerySet

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models import Action, Finding
from apps.estate.facts.settlement.exceptions import closed_in_time
from apps.estate.facts.settlement.forecast import USEFUL_NOTICE
from apps.estate.facts.settlement.runs import checkpoints_due
from apps.sensors.conditions import Kind

RESCUES = ("retry_job", "rerun_reconciliation")


def exceptions(window: Window) -> Tallies:
    return {"exceptions_in_time": Tally(*closed_in_time(window.start, window.end))}


def warnings(window: Window) -> Tallies:
    shown = Finding.objects.filter(condition=Kind.CHECKPOINT_AT_RISK, incident__isnull=False)
    firsts = shown.values_list("subject_ref", "qualifier").annotate(Min("raised_at"))
    warned_at = {(day, name): at for day, name, at in firsts}
    in_time, in_vain = [], []
    for each in checkpoints_due(window.start, window.end):
        warning = warned_at.get((each.settlement_date.isoformat(), each.checkpoint))
        is_missed = each.state == "missed"
        if is_missed:
            in_time.append(warning is not None and warning <= each.due_at - USEFUL_NOTICE)
        if (
            warning
            and each.state != "pending"
            and (is_missed or not _was_acted_on(shown.filter(subject_ref=each.settlement_date.isoformat())))
        ):
            in_vain.append(not is_missed)
    return {"misses_warned": Tally.of(in_time), "false_warnings": Tally.of(in_vain)}


def _was_acted_on(findings: QuerySet[Finding]) -> bool:
    """A warning that led to a rescue was not false, and nothing shows that it was true."""
    mending = Action.objects.filter(tool__in=RESCUES, state=Action.State.SUCCEEDED)
    return mending.filter(incident__in=findings.values("incident")).exists()
