"""When a checkpoint will be reached, from the run so far and what other runs took."""

from dataclasses import dataclass
from datetime import datetime

from apps.core import clock
from apps.estate.facts.jobs import Job
from apps.estate.facts.settlement.exceptions import ExceptionVolume
from apps.estate.facts.settlement.runs import MINUTE
from apps.estate.facts.settlement.stages import (
    APPROVAL,
    APPROVAL_LATE,
    DUMP_LATE,
    DUMP_MALFORMED,
    JOB_FAILED,
    QUEUES,
    SettlementRun,
    Stage,
)

MARGIN = 5 * MINUTE
ALL_CLEAR = 4 * MARGIN
USEFUL_NOTICE = 30 * MINUTE
LAST_CALL = USEFUL_NOTICE + 6 * MINUTE  # with the time to see it


@dataclass(frozen=True)
class Forecast:
    """`expected_at` supposes that all goes as usual from now. While `is_held_up`, nothing says that it will."""

    expected_at: datetime
    is_held_up: bool
    is_behind: bool
    cause: str | None

    def is_at_risk(self, due_at: datetime) -> bool:
        """Most hold-ups pass, so one is given until the last moment at which a warning is still of use."""
        if self.is_held_up and clock.now() >= due_at - LAST_CALL:
            return True
        return self.is_behind and self.expected_at > due_at - MARGIN


def forecast(run: SettlementRun, jobs: list[Job], volume: ExceptionVolume | None) -> Forecast | None:
    """None if too few other runs show what is usual."""
    if not (target := run.stages.get(run.target.checkpoint)):
        return None
    now, (end, is_held_up) = clock.now(), _dumps_ready(run)
    is_failing = False
    for stage in run.stages.values():
        if stage.step.completed_at:
            end, is_held_up, is_failing = stage.step.completed_at, False, False
        elif end and end > now:
            end = stage.end_if_begun(end)
        else:
            own = [job for job in jobs if job.queue == QUEUES.get(stage.name)]
            is_failing = bool(own) and own[-1].is_stopped_by_failure
            end = now + stage.needs if is_failing else _end_of_work(stage, own)
            # A stage that is only just slow when little time is left is judged by that time alone.
            is_held_up = is_failing or max(end, stage.usual.at) + stage.tolerance < min(
                now, target.step.due_at - USEFUL_NOTICE
            )
            end = max(end, now + MINUTE)
    assert end  # noqa: S101
    is_behind = end > target.usual.at + max(MARGIN, 2 * target.usual.spread_minutes * MINUTE)
    return Forecast(end, is_held_up, is_behind, _cause(run, jobs, volume, is_failing))


def _dumps_ready(run: SettlementRun) -> tuple[datetime | None, bool]:
    dump, usual, now = run.last_dump, run.timeline.usual_dumps_ready, clock.now()
    if not dump or dump.ready_at:
        return dump.ready_at if dump else None, False
    parsing = max(1, dump.usual_ready.takes_minutes or 0 if dump.usual_ready else 0) * MINUTE
    return max(now + parsing, usual.at if usual else now), usual is not None and now > usual.at


def _end_of_work(stage: Stage, jobs: list[Job]) -> datetime:
    """A job that began again has all its work still to do."""
    restarts = [job.attempted_at + stage.needs for job in jobs if job.has_failed and job.attempted_at]
    return max([stage.end_if_begun(stage.start), *restarts])


def _cause(run: SettlementRun, jobs: list[Job], volume: ExceptionVolume | None, is_failing: bool) -> str | None:
    """The investigator's, where enough time has been lost for it to name one."""
    if leader := run.leading(run.departures(jobs, volume)):
        return leader.cause
    if (dump := run.last_dump) and not dump.ready_at:
        return DUMP_MALFORMED if dump.unusable_files else DUMP_LATE
    if is_failing:
        return JOB_FAILED
    waiting = [stage.name for stage in run.stages.values() if not stage.step.completed_at]
    return APPROVAL_LATE if waiting == [APPROVAL] else None
