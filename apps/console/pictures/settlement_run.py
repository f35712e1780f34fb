"""A settlement run against a usual one."""

from datetime import datetime, timedelta

from apps.console.charts import Deadlines, Milestone
from apps.console.pictures import Picture, picture, readings
from apps.core import clock, wording
from apps.domains.settlement.tools import get_settlement_timeline
from apps.estate.facts.settlement.runs import SettlementTimeline, UsualTime
from apps.investigations.rendering.labels import title_of
from apps.investigations.report import Report

CHECKPOINT_TITLES = {"recon": "Reconciliation", "mis_generated": "MIS generated", "mis_approved": "MIS approved"}
SPREADS = 3  # lower quartile to median, thrice, is about two standard deviations
LEAST_REACH = 5


def against_usual(timeline: SettlementTimeline) -> Deadlines:
    dumps = [
        Milestone(f"{title_of(one.source)} dump parsed", one.ready_at, usual=_band(one.usual_ready))
        for one in timeline.dumps or []
    ]
    steps = [
        Milestone(
            CHECKPOINT_TITLES.get(step.checkpoint, step.checkpoint), step.completed_at, step.due_at, _band(step.usual)
        )
        for step in timeline.checkpoints
    ]
    title = f"The run for {wording.day(timeline.settlement_date)}, against a usual one"
    return Deadlines(title, dumps + steps, clock.now())


def _band(usual: UsualTime | None) -> tuple[datetime, datetime] | None:
    if usual is None:
        return None
    reach = timedelta(minutes=max(SPREADS * usual.spread_minutes, LEAST_REACH))
    return usual.at - reach, usual.at + reach


@picture(rank=1)
def settlement_run(report: Report) -> Picture | None:
    found = [one for one in readings(report, get_settlement_timeline) if one.data.checkpoints]
    return Picture(against_usual(found[-1].data), [found[-1].id]) if found else None
