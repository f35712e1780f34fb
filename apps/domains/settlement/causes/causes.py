"""Each cause of a missed checkpoint stands only if it was the first departure that cost the deadline."""

from collections.abc import Callable
from functools import wraps

from apps.core import wording
from apps.domains.settlement.causes import sentences
from apps.domains.settlement.causes.sentences import CHECKPOINT_NAMES, sentence, time_on
from apps.domains.settlement.causes.topic import SLA, Breach
from apps.domains.settlement.tools import get_exception_volume, get_settlement_jobs
from apps.domains.shared.suggestions import suggest
from apps.estate.facts.settlement import stages
from apps.estate.facts.settlement.runs import Dump
from apps.estate.facts.settlement.stages import APPROVAL, MIS, RECON, Departure, SettlementRun
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Claim, Confidence, SuggestedAction
from apps.investigations.topics import Missing, Refuted, Supported, Test, Untested, Verdict

NO_DUMP_RECORDS = "The estate holds no record of this morning's dump files."


def given_a_usual_run(test: Callable[[Inquiry, Breach, SettlementRun], Verdict]) -> Test[Breach]:
    @wraps(test)
    def guarded(inquiry: Inquiry, breach: Breach) -> Verdict:
        if not breach.run or breach.run.target.checkpoint not in breach.run.stages:
            return Untested("This needs the morning's checkpoints, and other mornings to compare them with.")
        return test(inquiry, breach, breach.run)

    return guarded


def _departure(breach: Breach, cause: str) -> Departure | None:
    own = [departure for departure in breach.departures if departure.cause == cause]
    return breach.leader if breach.leader in own else next(iter(own), None)


def _judge(inquiry: Inquiry, breach: Breach, run: SettlementRun, departure: Departure, case: Supported) -> Verdict:
    """`case` is what the report says if this departure leads. Otherwise it is something else that was found."""
    seen, leader = case.claims[0], breach.leader
    if departure is not leader:
        cost = sentence(sentences.loss(departure, run))
        order = " That came after the deadline was already lost." if leader and run.was_enough(departure) else ""
        aside = Claim(text=f"{seen.text} {cost}{order}", evidence_ids=seen.evidence_ids)
        inquiry.mention(aside)
        return Refuted(aside)
    others = [other for other in breach.departures if other is not departure and run.reached_the_checkpoint(other)]
    if run.was_enough(departure):
        end = time_on(breach.day, run.end_with_only(departure))
        effect = f"Had all else gone as usual, {CHECKPOINT_NAMES[run.target.checkpoint]} would have taken until {end}"
        if departure.stage == run.target.checkpoint or not run.target.completed_at:
            effect = "By itself, it was enough to miss the deadline"
        # An earlier loss of nearly the same size has as good a claim to be the first.
        earlier = breach.departures[: breach.departures.index(departure)]
        if any(other in earlier and 2 * other.cost > departure.cost for other in others):
            case.confidence = Confidence.MEDIUM_HIGH
    else:
        effect = "It missed the deadline only together with the morning's other delays"
        if others:
            case.confidence = (
                Confidence.MEDIUM if any(2 * o.cost > departure.cost for o in others) else Confidence.MEDIUM_HIGH
            )
    case.claims.append(cite(f"That cost {sentences.exactly(departure.cost)}. {effect}.", breach.timeline))
    return case


def _missed(run: SettlementRun) -> str:
    name = CHECKPOINT_NAMES[run.target.checkpoint]
    misses = "is set to miss" if run.target.state == "pending" else "missed"
    return f"{name[0].upper()}{name[1:]} {misses} its deadline because"


def _for_a_person(description: str) -> list[SuggestedAction]:
    return [SuggestedAction(description=description, risk_tier="T4")]


@SLA.cause(stages.DUMP_LATE, "A dump arrived too late to leave time for the run.", rank=1)
@given_a_usual_run
def dump_late(inquiry: Inquiry, breach: Breach, run: SettlementRun) -> Verdict:
    departure, dumps = _departure(breach, stages.DUMP_LATE), breach.timeline.data.dumps
    if not dumps or not breach.timeline.data.usual_dumps_ready:
        return Missing(NO_DUMP_RECORDS)
    if not departure or not (dump := departure.dump):
        arrivals = "; ".join(sentences.arrival(dump, breach.day) for dump in dumps)
        return Refuted(cite(f"No late dump held up the run: {arrivals}.", breach.timeline))
    name = sentences.dump_name(dump)
    how = f"arrived {sentences.exactly(departure.cost)} late" if dump.first_received_at else "has not arrived"
    case = Supported(
        headline=f"{_missed(run)} {name} {how}.",
        claims=[cite(sentence(sentences.arrival(dump, breach.day)), breach.timeline)],
        culprit={"dump_source": dump.source},
        would_confirm=[f"The sender's log of when {name} was produced and transferred."],
        actions=_for_a_person(f"Ask the sender of {name} {'why it was late' if dump.ready_at else 'to send it now'}."),
    )
    return _judge(inquiry, breach, run, departure, case)


@SLA.cause(stages.DUMP_MALFORMED, "A dump could not be parsed, and the run waited for another.", rank=2)
@given_a_usual_run
def dump_malformed(inquiry: Inquiry, breach: Breach, run: SettlementRun) -> Verdict:
    departure, dumps = _departure(breach, stages.DUMP_MALFORMED), breach.timeline.data.dumps
    if not dumps or not breach.timeline.data.usual_dumps_ready:
        return Missing(NO_DUMP_RECORDS)
    if not departure or not (dump := departure.dump):
        refused = [_refusal(dump, breach) for dump in dumps if dump.unusable_files]
        text = f"{' '.join(refused)} That did not hold up the run." if refused else "No dump file failed to parse."
        return Refuted(cite(text, breach.timeline))
    name = sentences.dump_name(dump)
    inquiry.mark(dump.unusable_files[0].received_at, cite(f"That copy of {name} was unusable.", breach.timeline))
    case = Supported(
        headline=f"{_missed(run)} {name} was malformed.",
        claims=[cite(_refusal(dump, breach), breach.timeline)],
        culprit={"dump_source": dump.source},
        would_confirm=["A comparison of the unusable file with the one that replaced it."],
        actions=_for_a_person(f"Ask the sender of {name} {'what was wrong' if dump.ready_at else 'for a new copy'}."),
    )
    return _judge(inquiry, breach, run, departure, case)


def _refusal(dump: Dump, breach: Breach) -> str:
    file = dump.unusable_files[0]
    fault = "failed to parse" if file.status == "failed" else "was cut short"
    received = f"{sentences.dump_name(dump)} received at {time_on(breach.day, file.received_at)}"
    mended = (
        f"A whole copy was parsed at {time_on(breach.day, dump.ready_at)}." if dump.ready_at else "None has parsed."
    )
    return f"{sentence(f'{received} {fault}' + (f' (“{file.error}”)' if file.error else ''))} {mended}"


def _lengths(run: SettlementRun, *names: str) -> str:
    return "; ".join(sentences.stage_length(run.stages[name]) for name in names if name in run.stages)


@SLA.cause(stages.JOB_FAILED, "A reconciliation or MIS job failed, and its retries used up the time.", rank=3)
@given_a_usual_run
def job_failed(inquiry: Inquiry, breach: Breach, run: SettlementRun) -> Verdict:
    if not (run.overran(RECON) or run.overran(MIS)):
        return Refuted(cite(f"No job lost time: {_lengths(run, RECON, MIS)}.", breach.timeline))
    jobs = inquiry.read(get_settlement_jobs, settlement_date=breach.day)
    if not (departure := _departure(breach, stages.JOB_FAILED)):
        if not jobs.data.jobs:
            return Untested("No job of this run is on record; the TMS may have pruned them.", "The TMS's job logs.")
        failed = sum(job.has_failed for job in jobs.data.jobs)
        text = f"{wording.count(failed, 'job')} failed, but not so as to delay the checkpoint."
        return Refuted(cite(text if failed else "No job of this run failed.", jobs))
    job = departure.jobs[0]
    errors = [error for failed in departure.jobs for error in failed.errors]
    times = wording.count(len(errors), "time") if len(errors) > 1 else "once"
    said = f" (“{errors[0].error}”)" if errors and errors[0].error else ""
    ending = f"Its last attempt began at {time_on(breach.day, job.attempted_at or job.scheduled_at)}."
    text = f"{job.worker} (job {job.id}) failed {times}, first at {time_on(breach.day, departure.at)}{said}."
    inquiry.mark(departure.at, cite(f"{job.worker} failed.", jobs))
    retry = suggest(f"Retry job {job.id}.", "T1" if departure.stage == RECON else "T3", "retry_job", job_id=job.id)
    case = Supported(
        headline=f"{_missed(run)} the {job.queue} job failed {times}.",
        claims=[cite(f"{text} {ending if job.state == 'completed' else f'It is now {job.state}.'}", jobs)],
        culprit={"job_id": job.id},
        would_confirm=["The TMS's own log at the time of the first failure."],
        actions=_for_a_person("Have the TMS's owners look into the job's error.")
        + ([] if run.stages[departure.stage].step.completed_at else [retry]),
    )
    return _judge(inquiry, breach, run, departure, case)


@SLA.cause(stages.EXCEPTION_SPIKE, "Far more exceptions than usual slowed reconciliation.", rank=4)
@given_a_usual_run
def exception_spike(inquiry: Inquiry, breach: Breach, run: SettlementRun) -> Verdict:
    if RECON not in run.stages:
        return Untested("Reconciliation's checkpoint is not recorded.")
    if not run.overran(RECON):
        return Refuted(cite(f"Exceptions cost no time: {_lengths(run, RECON)}.", breach.timeline))
    volume = inquiry.read(get_exception_volume, settlement_date=breach.day)
    data = volume.data
    raised = f"The run raised {wording.count(data.exceptions, 'exception')}, against a usual {data.usual:g}"
    if not (departure := _departure(breach, stages.EXCEPTION_SPIKE)):
        return Refuted(cite(f"{raised}{', but the time was lost elsewhere' if data.is_spike else ''}.", volume))
    inquiry.mark(departure.at, cite(f"The first {data.commonest_type} exception was raised.", volume))
    case = Supported(
        headline=f"{_missed(run)} {data.exceptions:,} exceptions slowed the run; {data.usual:g} are usual.",
        claims=[
            cite(f"{raised}; {data.of_commonest_type:,} were {data.commonest_type}.", volume),
            cite(sentence(_lengths(run, RECON)), breach.timeline),
        ],
        would_confirm=["The reconciliation worker's log of where it spent its time."],
        actions=[SuggestedAction(description=f"Classify the {data.commonest_type} exceptions.", risk_tier="T1")],
    )
    return _judge(inquiry, breach, run, departure, case)


@SLA.cause(stages.APPROVAL_LATE, "The MIS was ready, and nobody approved it in time.", rank=5)
@given_a_usual_run
def approval_late(inquiry: Inquiry, breach: Breach, run: SettlementRun) -> Verdict:
    if APPROVAL not in run.stages:
        return Refuted(cite("The checkpoint that was missed comes before approval.", breach.timeline))
    if not (departure := _departure(breach, stages.APPROVAL_LATE)):
        return Refuted(cite(sentence(_lengths(run, APPROVAL)), breach.timeline))
    stage = run.stages[APPROVAL]
    waited = f"{'waited' if stage.step.completed_at else 'has waited'} {sentences.exactly(stage.end - stage.start)}"
    ready = f"The MIS was ready at {time_on(breach.day, stage.start)}"
    case = Supported(
        headline=f"{ready}, and {waited} for approval.",
        claims=[cite(f"{ready}; {_lengths(run, APPROVAL)}.", breach.timeline)],
        would_confirm=["The approver's account of the morning."],
        actions=_for_a_person(
            "Check who covers approval." if stage.step.completed_at else "Have the MIS approved now."
        ),
    )
    return _judge(inquiry, breach, run, departure, case)
