"""Accounts for a late checkpoint stage by stage: what departed from a usual run, and what each departure cost."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.core import clock
from apps.estate.facts.jobs import Job
from apps.estate.facts.settlement.exceptions import ExceptionVolume
from apps.estate.facts.settlement.runs import CHECKPOINTS, MINUTE, Dump, SettlementTimeline, Step, UsualTime

DUMP_LATE, DUMP_MALFORMED, JOB_FAILED = "sla.dump_late", "sla.dump_malformed", "sla.job_failed"
EXCEPTION_SPIKE, APPROVAL_LATE = "sla.exception_spike", "sla.approval_late"

RECON, MIS, APPROVAL = CHECKPOINTS
DUMPS = "dumps"
QUEUES = {RECON: "reconciliation", MIS: "settlements"}

NO_TIME = timedelta()
LEAST_DELAY = 15 * MINUTE
SPREADS_TOLERATED = 3.5
TIME_TO_FETCH_A_DUMP = 90 * MINUTE


@dataclass(frozen=True)
class Stage:
    """The work that ends in a checkpoint. One still under way runs up to now."""

    step: Step
    usual: UsualTime
    start: datetime
    needs: timedelta
    waits_until: datetime | None  # where it runs to a timetable, and not straight after the stage before

    @property
    def name(self) -> str:
        return self.step.checkpoint

    @property
    def end(self) -> datetime:
        return self.step.completed_at or clock.now()

    @property
    def overrun(self) -> timedelta:
        return self.end - self.end_if_begun(self.start)

    @property
    def tolerance(self) -> timedelta:
        """However widely runs differ, using up half of the usual time in hand is a departure."""
        ordinary = _tolerance(self.usual.spread_minutes if self.waits_until else self.usual.takes_spread_minutes)
        return min(ordinary, max(LEAST_DELAY, (self.step.due_at - self.usual.at) / 2))

    def end_if_begun(self, start: datetime) -> datetime:
        return max(start + self.needs, self.waits_until or start)


@dataclass(frozen=True)
class Departure:
    cause: str | None  # None: time was lost, and nothing shows why
    stage: str
    at: datetime
    cost: timedelta
    dump: Dump | None = None
    jobs: tuple[Job, ...] = ()


def _tolerance(spread_minutes: int) -> timedelta:
    return max(LEAST_DELAY, SPREADS_TOLERATED * spread_minutes * MINUTE)


def late_after(usual: UsualTime) -> datetime:
    return usual.at + _tolerance(usual.spread_minutes)


class SettlementRun:
    """The stages up to one checkpoint. There are none if too few other runs show what is usual."""

    def __init__(self, timeline: SettlementTimeline, target: Step) -> None:
        self.timeline, self.target = timeline, target
        steps = {step.checkpoint: step for step in timeline.checkpoints}
        self.last_dump = self._last_dump(steps.get(RECON))
        self.stages: dict[str, Stage] = {}
        start = (self.last_dump.ready_at or clock.now()) if self.last_dump else None
        due_before = None
        for name in CHECKPOINTS[: CHECKPOINTS.index(target.checkpoint) + 1]:
            if step := steps.get(name):
                if step.usual:
                    self.stages[name] = _stage(step, step.usual, start, due_before)
                start, due_before = step.completed_at or clock.now(), step.due_at

    def _last_dump(self, recon: Step | None) -> Dump | None:
        """The one that reconciliation waited for. If it finished without a dump, that dump delayed nothing."""
        now, finished = clock.now(), recon.completed_at if recon else None
        awaited = [dump for dump in self.timeline.dumps or [] if (dump.ready_at or now) <= (finished or now)]
        return max(awaited, key=lambda dump: (dump.ready_at or now, dump.first_received_at or now), default=None)

    def overran(self, name: str) -> bool:
        return name in self.stages and self.stages[name].overrun > self.stages[name].tolerance

    def departures(self, jobs: list[Job], volume: ExceptionVolume | None) -> list[Departure]:
        """In order of time, each having cost more than runs ordinarily differ by."""
        found = list(self._dump_departures())
        for stage in self.stages.values():
            if self.overran(stage.name):
                found += _stage_departures(stage, jobs, volume)
        return found

    def end_with_only(self, departure: Departure) -> datetime:
        """When the checkpoint would have been reached, had all else gone as usual."""
        names = list(self.stages)
        if departure.stage == DUMPS:
            usual, later = self.timeline.usual_dumps_ready, names
        else:
            usual, later = self.stages[departure.stage].usual, names[names.index(departure.stage) + 1 :]
        end = (usual.at if usual else departure.at) + departure.cost
        for name in later:
            end = self.stages[name].end_if_begun(end)
        return end

    def was_enough(self, departure: Departure) -> bool:
        return self.end_with_only(departure) > self.target.due_at

    def reached_the_checkpoint(self, departure: Departure) -> bool:
        """False if a later stage's wait for its usual hour absorbed the delay."""
        names = [DUMPS, *self.stages]
        later = [self.stages[name] for name in names[names.index(departure.stage) + 1 :]]
        return all(not stage.waits_until or stage.start + stage.needs > stage.waits_until for stage in later)

    def leading(self, departures: list[Departure]) -> Departure | None:
        """The first that would have missed the checkpoint by itself, or else the first large share of the delay."""
        felt = [departure for departure in departures if self.reached_the_checkpoint(departure)]
        largest = max((departure.cost for departure in felt), default=NO_TIME)
        enough = (departure for departure in felt if self.was_enough(departure))
        return next(enough, None) or next((departure for departure in felt if 2 * departure.cost >= largest), None)

    def _dump_departures(self) -> Iterator[Departure]:
        dump, usual = self.last_dump, self.timeline.usual_dumps_ready
        if not dump or not usual:
            return
        now, tolerance = clock.now(), _tolerance(usual.spread_minutes)
        parsing = (dump.usual_ready.takes_minutes or 0) * MINUTE if dump.usual_ready else NO_TIME
        could_be_ready = dump.first_received_at + parsing if dump.first_received_at else now
        if (late := could_be_ready - usual.at) > tolerance:
            yield Departure(DUMP_LATE, DUMPS, usual.at - parsing, late, dump)
        if (unready := (dump.ready_at or now) - max(could_be_ready, usual.at)) > tolerance:
            cause = DUMP_MALFORMED if dump.unusable_files else None
            yield Departure(cause, DUMPS, dump.first_received_at or now, unready, dump)


def _stage(step: Step, usual: UsualTime, start: datetime | None, due_before: datetime | None) -> Stage:
    if start is None or usual.takes_minutes is None:
        return Stage(step, usual, min(usual.at, start or usual.at), NO_TIME, usual.at)
    takes = usual.takes_minutes * MINUTE
    # A usual gap longer than the deadlines allow, or less steady than the hour itself, is mostly spent waiting.
    too_long = due_before is not None and takes > step.due_at - due_before
    if too_long or (step.checkpoint != APPROVAL and usual.takes_spread_minutes > 2 * usual.spread_minutes + 5):
        return Stage(step, usual, start, min(usual.quickest_minutes * MINUTE, LEAST_DELAY), usual.at)
    return Stage(step, usual, start, takes, None)


def _stage_departures(stage: Stage, jobs: list[Job], volume: ExceptionVolume | None) -> list[Departure]:
    if stage.name == APPROVAL:
        return [Departure(APPROVAL_LATE, APPROVAL, stage.start, stage.overrun)]
    own = [job for job in jobs if job.queue == QUEUES[stage.name] and job.inserted_at <= stage.end]
    failed = tuple(job for job in own if _failed_within(job, stage))
    spans = [_time_lost(job, own, stage) for job in failed]
    retrying = min(_length_of_union(spans), stage.overrun)
    idle = min(_wait_to_start(own, stage), stage.overrun - retrying)
    rest = stage.overrun - retrying - idle
    spike = volume if volume and volume.is_spike and stage.name == RECON else None
    first_error = min((error.at for job in failed for error in job.errors if error.at), default=stage.start)
    parts = [
        Departure(None, stage.name, stage.start, idle if spike else idle + rest),
        Departure(JOB_FAILED, stage.name, max(first_error, stage.start), retrying, jobs=failed),
    ]
    if spike:
        parts.append(Departure(EXCEPTION_SPIKE, stage.name, max(spike.first_raised_at or stage.end, stage.start), rest))
    large = [part for part in parts if part.cost > stage.tolerance] or [max(parts, key=lambda part: part.cost)]
    return sorted(large, key=lambda part: (part.cause is None, part.at))


def _failed_within(job: Job, stage: Stage) -> bool:
    """An attempt that failed before the stage could begin failed for want of its input."""
    times = [error.at for error in job.errors if error.at]
    return job.has_failed and (not times or any(stage.start <= at <= stage.end for at in times))


def _time_lost(job: Job, queue: list[Job], stage: Stage) -> tuple[datetime, datetime]:
    """From when the job could first run until the attempt that got the work done, its own or another job's."""
    last_error = max((error.at for error in job.errors if error.at), default=job.attempted_at or job.inserted_at)
    if job.state == "completed":
        resumed = max(job.attempted_at or last_error, last_error)
    else:
        finishers = [
            other for other in queue if other.state == "completed" and (other.completed_at or stage.end) >= last_error
        ]
        resumed = min((max(other.attempted_at or last_error, last_error) for other in finishers), default=stage.end)
    return max(job.inserted_at, stage.start), min(resumed, stage.end)


def _length_of_union(spans: list[tuple[datetime, datetime]]) -> timedelta:
    total, covered_until = NO_TIME, None
    for start, end in sorted(spans):
        total += max(NO_TIME, end - max(start, covered_until or start))
        covered_until = max(end, covered_until or end)
    return total


def _wait_to_start(queue: list[Job], stage: Stage) -> timedelta:
    """Time in which no job was even tried, which neither failures nor exceptions can explain."""
    if not queue or stage.waits_until:
        return NO_TIME
    tried = [job.inserted_at if job.has_failed else job.attempted_at or stage.end for job in queue]
    return max(NO_TIME, min(tried) - stage.start)
