"""Which run a question is about, and whether a checkpoint was missed."""

from dataclasses import dataclass
from datetime import date, timedelta

from apps.core import clock, wording
from apps.domains.settlement.causes import sentences
from apps.domains.settlement.causes.sentences import outcome, sentence, time_of_run
from apps.domains.settlement.tools import (
    get_exception_volume,
    get_settlement_jobs,
    get_settlement_timeline,
    get_sla_checkpoint_history,
)
from apps.estate.facts import records
from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.settlement.runs import CHECKPOINTS, SettlementTimeline, Step
from apps.estate.facts.settlement.stages import MIS, RECON, Departure, SettlementRun
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.topics import Answer, NothingUnusual, Situation, Topic

ONE_DAY = timedelta(days=1)
DEFAULT_WINDOW = timedelta(days=7)


@dataclass(kw_only=True)
class Breach(Situation):
    """`run` is None if the run left no record."""

    day: date
    timeline: Evidence[SettlementTimeline]
    run: SettlementRun | None
    departures: list[Departure]
    leader: Departure | None


def orient(inquiry: Inquiry) -> Breach | Answer:
    day = inquiry.scope.settlement_date or _run_to_explain(inquiry)
    if isinstance(day, Answer):
        return day
    timeline = inquiry.read(get_settlement_timeline, settlement_date=day)
    steps = [step for step in timeline.data.checkpoints if step.checkpoint in CHECKPOINTS]
    if not steps:
        return _unrecorded(day, timeline)
    _mark_the_run(inquiry, timeline, steps)
    asked = [step for step in steps if inquiry.scope.checkpoint in (None, step.checkpoint)] or steps
    missed = next((step for step in asked if step.state == "missed"), None) or _at_risk(timeline.data, asked)
    if not missed:
        return _no_breach(inquiry, timeline, asked, steps)

    run = SettlementRun(timeline.data, missed)
    jobs = volume = None
    if run.overran(RECON) or run.overran(MIS):
        jobs = inquiry.read_if_able(get_settlement_jobs, settlement_date=day)
    if run.overran(RECON):
        volume = inquiry.read_if_able(get_exception_volume, settlement_date=day)
    departures = run.departures(jobs.data.jobs if jobs else [], volume.data if volume else None)
    leader = run.leading(departures)
    claims = [cite(f"On {time_of_run(day)}, {outcome(missed)}.", timeline)]
    if others := [outcome(step) for step in steps if step.state == "missed" and step is not missed]:
        claims.append(cite(f"Also missed: {'; '.join(others)}.", timeline))
    if not leader or not leader.cause:
        claims.append(cite(_unexplained(run, leader), timeline, *(read for read in (jobs, volume) if read)))
    return Breach(
        claims=claims,
        confidence=Confidence.HIGH if missed.state == "missed" else Confidence.MEDIUM_HIGH,  # it may yet catch up
        day=day,
        timeline=timeline,
        run=run,
        departures=departures,
        leader=leader,
    )


def _at_risk(timeline: SettlementTimeline, asked: list[Step]) -> Step | None:
    """The first checkpoint to come, if time enough to miss it is already lost."""
    if pending := next((step for step in asked if step.state == "pending"), None):
        run = SettlementRun(timeline, pending)
        if (leader := run.leading(run.departures([], None))) and run.was_enough(leader):
            return pending
    return None


def _run_to_explain(inquiry: Inquiry) -> date | Answer:
    """The window's only run, or else the latest on which the checkpoint was missed."""
    start, end = inquiry.window(DEFAULT_WINDOW)
    first, last = (day - ONE_DAY for day in days_touched(start, end))
    if first == last:
        return first
    history = inquiry.read(get_sla_checkpoint_history, first_date=first, last_date=last)
    rows = [row for row in history.data.checkpoints if inquiry.scope.checkpoint in (None, row.checkpoint)]
    missed = sorted({row.settlement_date for row in rows if row.state == "missed"})
    if len(missed) > 1:
        earlier = wording.listed(wording.day(day + ONE_DAY) for day in missed[:-1])
        inquiry.mention(cite(f"This explains the latest miss. Earlier ones fell on {earlier}.", history))
    if missed or not rows:
        return max(missed, default=last)
    subject = (
        f"deadline for {sentences.CHECKPOINT_NAMES[rows[0].checkpoint]}" if inquiry.scope.checkpoint else "checkpoint"
    )
    runs = wording.count(history.data.mornings, "morning")
    text = f"No {subject} was missed on the {runs} {wording.period(start, end)}."
    return NothingUnusual(headline=text, claims=[cite(text, history)])


def _unrecorded(day: date, timeline: Evidence[SettlementTimeline]) -> Breach | Answer:
    if day >= clock.today():
        text = f"The run for {wording.day(day)} is not due until {time_of_run(day)}."
        return NothingUnusual(headline=text, claims=[cite(text, timeline)])
    claim = cite(f"No checkpoint is recorded for {time_of_run(day)}, so its deadlines are unknown.", timeline)
    return Breach(claims=[claim], day=day, timeline=timeline, run=None, departures=[], leader=None)


def _no_breach(
    inquiry: Inquiry, timeline: Evidence[SettlementTimeline], asked: list[Step], steps: list[Step]
) -> NothingUnusual:
    day = timeline.data.settlement_date
    claims = [cite(f"On {time_of_run(day)}, {'; '.join(map(outcome, asked))}.", timeline)]
    if elsewhere := [step for step in steps if step.state == "missed"]:
        claims.append(cite(f"Another checkpoint was missed: {'; '.join(map(outcome, elsewhere))}.", timeline))
        headline = sentence(f"{outcome(asked[0])}; but {outcome(elsewhere[0])}")
        return NothingUnusual(headline=headline, claims=claims, confidence=Confidence.MEDIUM_HIGH)
    if pending := next((step for step in asked if step.state == "pending"), None):
        warnings = _warnings(timeline, pending)
        so_far = "It is running behind" if warnings else "Nothing is overdue"
        return NothingUnusual(
            headline=f"The run on {time_of_run(day)} is not finished. {so_far}, and {outcome(pending)}.",
            claims=claims + warnings,
            confidence=Confidence.MEDIUM if warnings else Confidence.MEDIUM_HIGH,
        )
    _mention_neighbours(inquiry, day)
    subject = sentences.CHECKPOINT_NAMES[asked[0].checkpoint] if len(asked) == 1 else "settlement"
    return NothingUnusual(headline=sentence(f"{subject} was on time on {time_of_run(day)}"), claims=claims)


def _warnings(timeline: Evidence[SettlementTimeline], pending: Step) -> list[Claim]:
    run, claims = SettlementRun(timeline.data, pending), []
    for departure in filter(run.reached_the_checkpoint, run.departures([], None)):
        text = sentence(sentences.loss(departure, run))
        if departure.dump:
            text = f"{sentence(sentences.arrival(departure.dump, pending.settlement_date))} {text}"
        claims.append(cite(text, timeline))
    return claims


def _mention_neighbours(inquiry: Inquiry, day: date) -> None:
    """A run is easily named by the wrong one of its two dates."""
    if history := inquiry.read_if_able(get_sla_checkpoint_history, first_date=day - ONE_DAY, last_date=day + ONE_DAY):
        missed = [row for row in history.data.checkpoints if row.state == "missed" and row.checkpoint in CHECKPOINTS]
        for row in {row.settlement_date: row for row in reversed(missed)}.values():
            inquiry.mention(cite(f"On {time_of_run(row.settlement_date)}, {outcome(row)}.", history))


def _unexplained(run: SettlementRun, leader: Departure | None) -> str:
    if not run.stages:
        return "Too few other mornings are recorded to tell what is usual."
    if not leader:
        return "No stage took markedly longer than on other mornings."
    return sentence(f"{sentences.loss(leader, run)}, and nothing that could be read accounts for it")


def _mark_the_run(inquiry: Inquiry, timeline: Evidence[SettlementTimeline], steps: list[Step]) -> None:
    for dump in timeline.data.dumps or []:
        name = sentences.dump_name(dump)
        if dump.first_received_at:
            inquiry.mark(
                dump.first_received_at, cite(sentence(sentences.arrival(dump, steps[0].settlement_date)), timeline)
            )
        if dump.unusable_files and dump.ready_at:
            inquiry.mark(dump.ready_at, cite(f"A whole copy of {name} was parsed.", timeline))
    for step in steps:
        if step.state != "pending":
            inquiry.mark(step.completed_at or step.due_at, cite(sentence(outcome(step)), timeline))


SLA = Topic(
    "sla",
    orient,
    "A usual morning is the median of those around this one. What people did outside the TMS is not recorded.",
    records.OF_CHECKPOINTS,
)


@SLA.elaborates
def recovery(inquiry: Inquiry, breach: Breach) -> None:
    if not (steps := [step for step in breach.timeline.data.checkpoints if step.checkpoint in CHECKPOINTS]):
        return
    sent = [batch.transmitted_at for batch in breach.timeline.data.payout_batches if batch.transmitted_at]
    if open_step := next((step for step in steps if not step.completed_at), None):
        text = (
            f"Not recovered: {sentences.CHECKPOINT_NAMES[open_step.checkpoint]} is not done, and payout waits for it."
        )
    elif sent and min(sent) <= clock.now():
        text = f"The run finished, and its payout went to the bank at {sentences.time_on(breach.day, min(sent))}."
    else:
        text = "Every checkpoint has been reached. No payout to the bank is recorded yet."
    inquiry.report.recovery = cite(text, breach.timeline)
