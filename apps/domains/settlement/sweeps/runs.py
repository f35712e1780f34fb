"""The settlement run: dumps that are late or malformed, and checkpoints that are at risk or missed."""

from contextlib import suppress
from datetime import date, datetime, timedelta

from apps.core import clock
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.jobs import Job
from apps.estate.facts.settlement.days import OneDay
from apps.estate.facts.settlement.exceptions import ExceptionVolume, get_exception_volume
from apps.estate.facts.settlement.forecast import ALL_CLEAR, LAST_CALL, forecast
from apps.estate.facts.settlement.runs import (
    CHECKPOINTS,
    Dump,
    SettlementTimeline,
    Step,
    checkpoints,
    dump_files,
    get_settlement_jobs,
    get_settlement_timeline,
)
from apps.estate.facts.settlement.stages import RECON, SettlementRun, late_after
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

DAY = timedelta(days=1)
LOOKBACK = timedelta(days=7)


def _dates(now: datetime) -> tuple[date, date]:
    today = clock.local(now).date()
    return today - LOOKBACK, today


def _steps(now: datetime) -> list[tuple[date, str, datetime, datetime | None]]:
    return [
        (step.settlement_date, step.checkpoint, step.due_at, step.completed_at) for step in checkpoints(_dates(now))
    ]


def _files(now: datetime) -> list[tuple[date, str, str, bool]]:
    return [(file.settlement_date, file.dump_source, file.status, file.is_parsed) for file in dump_files(_dates(now))]


def _timeline(day: date) -> SettlementTimeline:
    return get_settlement_timeline(OneDay(settlement_date=day))


def _on_day(kind: Kind, day: date, qualifier: str, since: datetime, data: dict[str, object]) -> Condition:
    return Condition(Key(kind, day.isoformat(), qualifier), SubjectType.SETTLEMENT_DAY, since, data)


def _look_at_dumps(look: Look) -> None:
    first, today = _dates(look.now)
    files, steps = _files(look.now), _steps(look.now)
    # An estate may rest on some days of the week, and may write its checkpoints only once the dumps are in.
    expected = {day for day, *_ in steps} | {day + days * DAY for day, *_ in files for days in (0, 7)}
    if dump_files((today - 8 * DAY, today - 8 * DAY)):
        expected.add(today - DAY)
    sources = {source for _, source, *_ in files}
    parsed = {(day, source) for day, source, _, is_parsed in files if is_parsed}
    days = {date.fromisoformat(key.subject_ref) for key in look.standing}
    days |= {day for day in (today - DAY,) if not sources or any((day, source) not in parsed for source in sources)}
    look.again_by(clock.at(today + DAY))
    for day in sorted(days & expected):
        for dump in _timeline(day).dumps or []:
            if day >= first and not dump.ready_at:
                _judge_dump(look, day, dump)


def _judge_dump(look: Look, day: date, dump: Dump) -> None:
    if dump.unusable_files:
        file = dump.unusable_files[0]
        data = {"source": dump.source, "file_name": file.file_name, "error": file.error}
        look.find(_on_day(Kind.DUMP_MALFORMED, day, dump.source, file.received_at, {**data}))
    elif usual := dump.usual_arrival:
        late_at = late_after(usual)
        if dump.first_received_at:
            look.keep([Key(Kind.DUMP_LATE, day.isoformat(), dump.source)])
        elif look.has_passed(late_at):
            look.find(_on_day(Kind.DUMP_LATE, day, dump.source, late_at, {"source": dump.source, "usual_at": usual.at}))


def _look_at_checkpoints(look: Look) -> None:
    pending = set()
    for step in checkpoints(_dates(look.now)):
        day, due_at = step.settlement_date, step.due_at
        missed = _on_day(Kind.CHECKPOINT_MISSED, day, step.checkpoint, due_at, {"due_at": due_at})
        if step.state == "pending":
            look.again_by(due_at)
            if day < clock.local(look.now).date():
                pending.add(day)
        elif not step.completed_at:
            look.find(missed)
        elif step.state == "missed" and look.last_at and look.last_at <= due_at and missed.key not in look.standing:
            look.find(missed)  # it was missed and reached between two looks, and the next will clear it
            look.again_by(look.now)
    for day in sorted(pending):
        _forecast_run(look, day)


def _forecast_run(look: Look, day: date) -> None:
    timeline = _timeline(day)
    steps = [step for step in timeline.checkpoints if step.state == "pending" and step.checkpoint in CHECKPOINTS]
    runs = [SettlementRun(timeline, step) for step in steps]
    jobs, volume = _causes_at_hand(day, any(run.overran(RECON) for run in runs))
    for step, run in zip(steps, runs, strict=True):
        if look.has_passed(step.due_at - LAST_CALL):
            look.again_by(look.now)
        _judge_step(look, run, step, jobs, volume)


def _causes_at_hand(day: date, recon_overran: bool) -> tuple[list[Job], ExceptionVolume | None]:
    """A forecast can do without either."""
    jobs, volume = [], None
    with suppress(SourceUnavailable), explaining_failures():
        jobs = get_settlement_jobs(OneDay(settlement_date=day)).jobs
    if recon_overran:
        with suppress(SourceUnavailable), explaining_failures():
            volume = get_exception_volume(OneDay(settlement_date=day))
    return jobs, volume


def _judge_step(look: Look, run: SettlementRun, step: Step, jobs: list[Job], volume: ExceptionVolume | None) -> None:
    if not (outlook := forecast(run, jobs, volume)):
        return
    data = {"due_at": step.due_at, "expected_at": outlook.expected_at, "cause": outlook.cause}
    at_risk = _on_day(Kind.CHECKPOINT_AT_RISK, step.settlement_date, step.checkpoint, look.now, {**data})
    if outlook.is_at_risk(step.due_at):
        look.find(at_risk._replace(stage=outlook.cause or ""))
    elif outlook.is_held_up or outlook.expected_at > step.due_at - ALL_CLEAR:
        look.keep([at_risk.key])


DUMPS = Sweep("dumps", timedelta(minutes=2), _files, _look_at_dumps)
CHECKPOINT_SWEEP = Sweep("checkpoints", timedelta(minutes=1), _steps, _look_at_checkpoints)
