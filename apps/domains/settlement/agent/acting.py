"""The settlement agent gets the settlement run to its checkpoints, and works the exceptions that it leaves."""

from datetime import date, timedelta

from apps.agents.models.incidents import About
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, acts_for
from apps.core import wording
from apps.domains.settlement.agent.exceptions import work_exceptions
from apps.domains.settlement.agent.finding import UNPAID, next_step_for
from apps.domains.settlement.agent.retries import failed_jobs, report_orphans, retry_in_queue, retry_in_run
from apps.domains.settlement.agent.runs import Run
from apps.domains.settlement.causes.sentences import CHECKPOINT_NAMES, dump_name, sentence
from apps.estate.facts.settlement import stages
from apps.estate.facts.settlement.runs import MINUTE
from apps.investigations.report import NOTHING_UNUSUAL, UNDETERMINED, Confidence
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

ON_EXCEPTIONS = {Kind.EXCEPTION_CLUSTER, Kind.EXCEPTIONS_AGEING}
ON_CHECKPOINTS = {Kind.CHECKPOINT_AT_RISK, Kind.CHECKPOINT_MISSED}
LOOK_AGAIN = timedelta(minutes=5)
BECAUSE = {
    stages.DUMP_LATE: "a dump was late",
    stages.DUMP_MALFORMED: "a dump was malformed",
    stages.JOB_FAILED: "a job failed",
    stages.EXCEPTION_SPIKE: "far more exceptions than usual slowed reconciliation",
    stages.APPROVAL_LATE: "the MIS is waiting for approval",
}


@acts_for(Agent.SETTLEMENT)
def plan_settlement(context: TurnContext) -> Plan:
    plan, conditions = Plan(), {finding.condition for finding in context.findings}
    if context.incident.subject_type != About.SETTLEMENT_DAY:
        retry_in_queue(context, plan)
    else:
        run = Run(date.fromisoformat(context.incident.subject_ref), context, plan)
        if conditions - ON_EXCEPTIONS - UNPAID.keys():
            _see_to_run(run)
        if conditions & ON_EXCEPTIONS:
            work_exceptions(run)
        _hand_over_payouts(run)
    report_orphans(context, plan)
    if not plan.reasoning:
        plan.say("Nothing here needs an action at present.")
    return plan


def _hand_over_payouts(run: Run) -> None:
    """No tool moves money, and to retry a payout's job could pay twice. So this is always a person's."""
    for finding in run.context.findings:
        if finding.condition in UNPAID:
            cause, mid = UNPAID[finding.condition][1], finding.data.get("mid")
            report = run.context.diagnose(Scope(kind="payout", settlement_date=run.day, mid=mid))
            run.plan.hypothesis = run.plan.hypothesis or cause.value
            if report.cause == cause:
                run.plan.diagnosis = run.plan.diagnosis or report
                run.plan.say(report.headline)
            run.plan.escalate(next_step_for(finding.condition))


def _see_to_run(run: Run) -> None:
    plan, report = run.plan, run.context.diagnose(Scope(kind="sla", settlement_date=run.day))
    warnings = [finding for finding in run.context.findings if finding.condition in ON_CHECKPOINTS]
    causes = [report.cause, *(finding.data.get("cause") for finding in warnings)]
    cause = next((each for each in causes if each in BECAUSE), None)
    plan.diagnosis, plan.hypothesis = report, cause or (UNDETERMINED if warnings else report.cause or "")
    if report.cause != NOTHING_UNUSUAL:
        plan.say(report.headline)

    for finding in warnings:
        if (step := run.steps.get(finding.qualifier)) and not step.completed_at:
            fate = "has missed" if step.state == "missed" else "is likely to miss"
            why = f", because {BECAUSE[cause]}" if cause else ", and the records do not show why"
            name = CHECKPOINT_NAMES.get(step.checkpoint, step.checkpoint)
            plan.escalate(sentence(f"{name} {fate} its {wording.hour(step.due_at)} deadline{why}"))
            if step.checkpoint == stages.APPROVAL and run.done_at(stages.MIS):
                plan.escalate("The MIS is ready, and payout waits for it. Have an approver sign it now.")

    _chase_dumps(run, is_urgent=bool(warnings))
    _reconcile_late_dumps(run)
    for job in failed_jobs(run.context):
        retry_in_run(run, job)
    if any(step.state == "pending" for step in run.steps.values()):
        plan.wait(run.context.now + LOOK_AGAIN)


def _chase_dumps(run: Run, *, is_urgent: bool) -> None:
    """Most late dumps come by themselves, so their sender is called only while that can still save the run."""
    recon, call_at = run.steps.get(stages.RECON), run.context.now
    if recon and recon.usual and not (is_urgent or recon.completed_at):
        call_at = recon.due_at - (recon.usual.takes_minutes or 0) * MINUTE - stages.TIME_TO_FETCH_A_DUMP
    for dump in run.missing_dumps:
        name = dump_name(dump)
        if dump.unusable_files:
            run.plan.escalate(f"No copy of {name} can be parsed. Ask its sender for a new one.")
        elif call_at > run.context.now:
            run.plan.say(f"There is still time for {name} to come by itself.")
            run.plan.wait(call_at)
        elif dump.first_received_at:
            run.plan.say(sentence(f"{name} has arrived, and is not parsed yet"))
        else:
            run.plan.escalate(sentence(f"{name} has not arrived. Ask its sender for it now"))


def _reconcile_late_dumps(run: Run) -> None:
    """A run that is still waiting takes the dump up by itself. One that finished without it does not."""
    done_at = run.done_at(stages.RECON)
    if done_at and run.dumps_ready_at and done_at < run.dumps_ready_at:
        why = "A dump was parsed after reconciliation had finished without it."
        if not run.may_reconcile:
            run.plan.escalate(f"{why} The MIS is approved, so finance must decide how to settle it.")
        elif not run.reconciled_again:
            run.reconcile_again(why, WORTH[Confidence.HIGH])
