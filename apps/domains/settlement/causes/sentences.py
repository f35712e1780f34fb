"""A settlement run in words."""

from datetime import date, datetime, timedelta

from apps.core import clock, wording
from apps.estate.facts.settlement.runs import MINUTE, CheckpointState, Dump
from apps.estate.facts.settlement.stages import APPROVAL, DUMPS, MIS, RECON, Departure, SettlementRun, Stage

CHECKPOINT_NAMES = {RECON: "reconciliation", MIS: "the MIS", APPROVAL: "approval of the MIS"}


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def exactly(length: timedelta) -> str:
    """To the minute, since minutes decide a deadline."""
    hours, minutes = divmod(round(length / MINUTE), 60)
    if not hours or hours >= 48:
        return wording.duration(length)
    return wording.count(hours, "hour") + (f" {wording.count(minutes, 'minute')}" if minutes else "")


def time_of_run(settlement_date: date) -> str:
    return f"the morning of {wording.day(settlement_date + timedelta(days=1))}"


def time_on(settlement_date: date, moment: datetime) -> str:
    """The hour alone, unless it fell on another day than the run's."""
    same_day = clock.local(moment).date() == settlement_date + timedelta(days=1)
    return wording.hour(moment) if same_day else wording.moment(moment)


def dump_name(dump: Dump) -> str:
    return f"the {'QR' if dump.source == 'qr' else dump.source} dump"


def outcome(step: CheckpointState) -> str:
    name, due = CHECKPOINT_NAMES[step.checkpoint], wording.hour(step.due_at)
    late = exactly(step.minutes_late * MINUTE) if step.minutes_late else "under a minute"
    if step.completed_at is None:
        return (
            f"{name} is not due until {due}" if step.state == "pending" else f"{name}, due at {due}, is {late} overdue"
        )
    done = f"{name} was done at {time_on(step.settlement_date, step.completed_at)}"
    return f"{done}, {late} after its {due} deadline" if step.state == "missed" else f"{done} (due {due})"


def stage_length(stage: Stage) -> str:
    name, day = CHECKPOINT_NAMES[stage.name], stage.step.settlement_date
    if stage.waits_until:
        expected = time_on(day, stage.end_if_begun(stage.start))
        state = f"was done at {time_on(day, stage.end)}" if stage.step.completed_at else "is not done"
        return f"{name} could be expected by {expected}, and {state}"
    if stage.end <= stage.start:
        return f"{name} is waiting for the step before it"
    took = "took" if stage.step.completed_at else "has so far taken"
    return f"{name} {took} {exactly(stage.end - stage.start)}, against a usual {exactly(stage.needs)}"


def arrival(dump: Dump, day: date) -> str:
    came = f"arrived at {time_on(day, dump.first_received_at)}" if dump.first_received_at else "has not arrived"
    usual = f" (usually {wording.hour(dump.usual_arrival.at)})" if dump.usual_arrival else ""
    return f"{dump_name(dump)} {came}{usual}"


def loss(departure: Departure, run: SettlementRun) -> str:
    """What a departure cost, for one that is not the report's cause."""
    where = "before the dumps were ready" if departure.stage == DUMPS else f"in {CHECKPOINT_NAMES[departure.stage]}"
    lost = f"the run lost {exactly(departure.cost)} {where}"
    return lost if run.was_enough(departure) else f"{lost}, which by itself would have left enough time"
