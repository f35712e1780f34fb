"""The settlement run: its dumps, jobs and checkpoints, beside those of a usual run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median, quantiles
from typing import Literal, Self

from django.db.models import Q, QuerySet
from pydantic import Field, model_validator

from apps.core import clock, wording
from apps.estate import visibility
from apps.estate.facts.jobs import Job, jobs_in
from apps.estate.facts.reading import fetch, present, sample
from apps.estate.facts.settlement.days import Days, OneDay, by_now, days_around
from apps.estate.facts.settlement.dumps import is_parsed, whole_files
from apps.estate.facts.shapes import Result, Row
from apps.estate.models import Checkpoint, DumpFile, Mis, PayoutBatch, PayoutItem

CHECKPOINTS = ("recon", "mis_generated", "mis_approved")
SETTLEMENT_QUEUES = ("reconciliation", "settlements", "payouts")
FEWEST_RUNS = 3
MINUTE = timedelta(minutes=1)

Times = dict[date, datetime]


class CheckpointRow(Row):
    settlement_date: date
    checkpoint: str
    due_at: datetime
    completed_at: datetime | None


class CheckpointState(CheckpointRow):
    state: Literal["met", "missed", "pending"] = "pending"
    minutes_late: int = 0

    @model_validator(mode="after")
    def _judged(self) -> Self:
        self.completed_at = by_now(self.completed_at)
        late_by = (self.completed_at or clock.now()) - self.due_at
        self.state = "missed" if late_by > timedelta() else "met" if self.completed_at else "pending"
        self.minutes_late = max(0, round(late_by / MINUTE))
        return self


def _judge(rows: QuerySet[Checkpoint]) -> list[CheckpointState]:
    ordered = rows.order_by("settlement_date", "due_at", "id")
    return [CheckpointState(**dict(row)) for row in fetch(ordered, CheckpointRow)]


def checkpoints(dates: tuple[date, date]) -> list[CheckpointState]:
    return _judge(Checkpoint.objects.filter(settlement_date__range=dates))


def checkpoints_due(start: datetime, end: datetime) -> list[CheckpointState]:
    return _judge(Checkpoint.objects.filter(due_at__gte=start, due_at__lt=end))


def is_approved(day: date) -> bool:
    """Whatever the clock says, since approved amounts must stand."""
    return Mis.objects.filter(settlement_date=day, approved_at__isnull=False).exists()


class CheckpointHistory(Result):
    mornings: int
    mornings_missed: int
    checkpoints: list[CheckpointState]

    def summary(self) -> str:
        return f"A checkpoint was missed on {self.mornings_missed} of {wording.count(self.mornings, 'morning')}."


def get_sla_checkpoint_history(args: Days) -> CheckpointHistory:
    """For each settlement date, when reconciliation, the MIS and its approval were due and done: met or missed."""
    rows = checkpoints(args.dates)
    return CheckpointHistory(
        mornings=len({row.settlement_date for row in rows}),
        mornings_missed=len({row.settlement_date for row in rows if row.state == "missed"}),
        checkpoints=rows,
    )


class UsualTime(Row):
    """Medians of other runs. A spread is the median less the lower quartile, which late runs leave alone."""

    mornings: int
    at: datetime
    spread_minutes: int
    takes_minutes: int | None = Field(default=None, description="since the step before")
    takes_spread_minutes: int = 0
    quickest_minutes: int = 0


def _usual(day: date, times: Times, starts: Times | None = None) -> UsualTime | None:
    others = {other: moment for other, moment in times.items() if other != day}
    if len(others) < FEWEST_RUNS:
        return None
    # Business time of day, so that a change of clocks shifts nothing.
    on_this_day = [clock.as_utc(clock.local(at).replace(tzinfo=None) + (day - other)) for other, at in others.items()]
    middle, spread = _middle((moment - clock.at(day)) / MINUTE for moment in on_this_day)
    usual = UsualTime(mornings=len(others), at=clock.at(day) + middle * MINUTE, spread_minutes=spread)
    lengths = [(moment - starts[other]) / MINUTE for other, moment in others.items() if starts and other in starts]
    if len(lengths) >= FEWEST_RUNS:
        usual.takes_minutes, usual.takes_spread_minutes = _middle(lengths)
        usual.quickest_minutes = max(0, round(min(lengths)))
    return usual


def _middle(minutes: Iterable[float]) -> tuple[int, int]:
    values = list(minutes)
    return round(median(values)), round(median(values) - quantiles(values, method="inclusive")[0])


class File(Row):
    settlement_date: date
    dump_source: str
    status: str
    received_at: datetime
    parsed_at: datetime | None
    file_name: str | None = None
    row_count: int | None = None
    error: str | None = None

    @property
    def is_parsed(self) -> bool:
        return is_parsed(self)


def dump_files(dates: tuple[date, date]) -> list[File]:
    rows = DumpFile.objects.filter(settlement_date__range=dates, received_at__lte=clock.now())
    return fetch(rows.order_by("received_at", "id"), File)


class Dump(Row):
    source: str
    first_received_at: datetime | None
    ready_at: datetime | None = Field(description="when the first whole file was parsed")
    unusable_files: list[File] = Field(description="those before it that failed to parse, or were cut short")
    usual_arrival: UsualTime | None
    usual_ready: UsualTime | None


def _first_whole(files: list[File]) -> File | None:
    return next(iter(whole_files(files)), None)


def _dump(day: date, source: str, files: Mapping[date, list[File]]) -> tuple[Dump, Times]:
    received = {other: sent[0].received_at for other, sent in files.items()}
    whole = {other: _first_whole(sent) for other, sent in files.items()}
    ready = {other: file.parsed_at for other, file in whole.items() if file and file.parsed_at}
    sent, good = files.get(day, []), whole.get(day)
    before = sent[: sent.index(good)] if good else sent
    unusable = [file for file in before if file.status == "failed" or is_parsed(file)]
    if visibility.is_limited():  # a file's size and its errors tell of other merchants' payments
        unusable = [file.model_copy(update={"row_count": None, "error": None}) for file in unusable]
    dump = Dump(
        source=source,
        first_received_at=received.get(day),
        ready_at=ready.get(day),
        unusable_files=unusable,
        usual_arrival=_usual(day, received),
        usual_ready=_usual(day, ready, received),
    )
    return dump, ready


def _dumps(day: date) -> tuple[list[Dump] | None, Times]:
    """The dumps that came that run or come on most, and when each run's last one was ready."""
    needed = [name for name, field in File.model_fields.items() if field.is_required()]
    if present(DumpFile, *needed) != needed:
        return None, {}
    files: dict[str, dict[date, list[File]]] = defaultdict(lambda: defaultdict(list))
    for file in dump_files(days_around(day)):
        files[file.dump_source][file.settlement_date].append(file)
    runs = max(map(len, files.values()), default=0)
    dumps: list[Dump] = []
    all_ready: Times = {}
    for source in sorted(files):
        if day in files[source] or 2 * len(files[source]) > runs:
            dump, ready = _dump(day, source, files[source])
            dumps.append(dump)
            all_ready |= {other: max(moment, all_ready.get(other, moment)) for other, moment in ready.items()}
    return dumps, all_ready


class Step(CheckpointState):
    usual: UsualTime | None


class Batch(Row):
    id: int
    status: str
    transmitted_at: datetime | None = None
    confirmed_at: datetime | None = None


class SettlementTimeline(Result):
    settlement_date: date
    dumps: list[Dump] | None = Field(description="null if the estate does not record them")
    usual_dumps_ready: UsualTime | None
    checkpoints: list[Step]
    payout_batches: list[Batch]

    def summary(self) -> str:
        states = ", ".join(f"{step.checkpoint} {step.state}" for step in self.checkpoints)
        return f"The run for {wording.day(self.settlement_date)}: {states or 'no checkpoint is recorded'}."


def get_settlement_timeline(args: OneDay) -> SettlementTimeline:
    """One settlement run from dumps to payout, each step beside its usual time. Start here for a late settlement."""
    day = args.settlement_date
    dumps, all_ready = _dumps(day)
    rows = checkpoints(days_around(day))
    done = [
        {row.settlement_date: row.completed_at for row in rows if row.checkpoint == name and row.completed_at}
        for name in CHECKPOINTS
    ]
    stages = zip(CHECKPOINTS, pairwise([all_ready, *done]), strict=True)
    usual = {name: _usual(day, ends, starts) for name, (starts, ends) in stages}
    return SettlementTimeline(
        settlement_date=day,
        dumps=dumps,
        usual_dumps_ready=_usual(day, all_ready),
        checkpoints=[Step(**dict(row), usual=usual.get(row.checkpoint)) for row in rows if row.settlement_date == day],
        payout_batches=_batches(day),
    )


def _batches(day: date) -> list[Batch]:
    links = ((Mis, "settlement_date"), (PayoutItem, "payout_batch_id"), (PayoutBatch, "status"))
    if not all(present(model, column) for model, column in links):
        return []
    reports = list(Mis.objects.filter(settlement_date=day).values_list("id", flat=True))
    ids = PayoutItem.objects.filter(settlement_mis_id__in=reports).values_list("payout_batch_id", flat=True).distinct()
    return fetch(PayoutBatch.objects.filter(id__in=list(ids)).order_by("id"), Batch)


class SettlementJobs(Result):
    jobs: list[Job]

    def summary(self) -> str:
        failed = sum(job.has_failed for job in self.jobs)
        return f"{wording.count(len(self.jobs), 'job')}, of which {failed} failed at least once."


def get_settlement_jobs(args: OneDay) -> SettlementJobs:
    """The reconciliation, MIS and payout jobs of one settlement run, with each attempt's error."""
    day = args.settlement_date
    run_day = clock.day_bounds(day + timedelta(days=1))
    for_this_run = Q(args__settlement_date=day.isoformat()) | Q(
        args__settlement_date__isnull=True, inserted_at__range=run_day
    )
    # Each retry moves a job's scheduled time on.
    scheduled = jobs_in(SETTLEMENT_QUEUES).filter(scheduled_at__range=(clock.at(day), run_day[1] + timedelta(days=7)))
    jobs = scheduled.filter(for_this_run, inserted_at__lte=clock.now())
    return SettlementJobs(jobs=sample(jobs.order_by("inserted_at", "id"), Job))
