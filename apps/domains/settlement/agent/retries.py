"""When a failed job is worth another try: once, and again only after what it works on has changed."""

from datetime import datetime, timedelta

from apps.agents.models.incidents import Finding
from apps.agents.shared_state import known_down
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, Step
from apps.domains.settlement.actions import retry_job
from apps.domains.settlement.agent.runs import Run
from apps.estate.facts.jobs import FAILING, Job, jobs_by_id, orphaned_jobs
from apps.estate.facts.settlement.stages import APPROVAL, MIS, QUEUES, RECON
from apps.investigations.report import Confidence
from apps.sensors.conditions import Kind, SubjectType

FOLLOWS = {QUEUES[MIS]: RECON, "payouts": APPROVAL}
LEADS_TO = {queue: checkpoint for checkpoint, queue in QUEUES.items()}
MOST_JOBS = 5  # more than these fail for one reason, which no retry mends
TIME_TO_RUN = timedelta(minutes=3)


def failed_jobs(context: TurnContext) -> list[Job]:
    """The oldest of those that are not running at present. One past MOST_JOBS shows that there are too many."""
    ids = [int(finding.subject_ref) for finding in context.findings if finding.condition == Kind.JOB_FAILED]
    return jobs_by_id(ids, FAILING, MOST_JOBS + 1)


def report_orphans(context: TurnContext, plan: Plan) -> None:
    """Only the TMS can tell a dead node from a slow one, and a second copy of a live job could pay twice."""
    ours = {finding.subject_ref for finding in context.findings if finding.condition == Kind.JOB_FAILED}
    orphans = [job for job, _ in orphaned_jobs(context.now) if str(job.id) in ours] if ours else []
    for job in orphans[:MOST_JOBS]:
        plan.escalate(
            f"Job {job.id} ({job.worker}) has been executing for far longer than usual, and its node may have died."
            " Have the TMS's owners check it."
        )


def retry_in_run(run: Run, job: Job) -> None:
    before = FOLLOWS.get(job.queue, "")
    if job.queue == QUEUES[RECON]:
        input_at, lacks_input = run.dumps_ready_at, bool(run.missing_dumps)
    else:
        input_at, lacks_input = run.done_at(before), before in run.steps and not run.done_at(before)
    done_at = run.done_at(LEADS_TO.get(job.queue, ""))
    if lacks_input:
        run.plan.say(f"Job {job.id} is not retried until the step before it is done.")
    elif done_at and done_at >= job.inserted_at:
        run.plan.say(f"The work of job {job.id} has been done since.")
    else:
        _retry(run.context, run.plan, job, input_at)


def retry_in_queue(context: TurnContext, plan: Plan) -> None:
    """These have no deadline, so the TMS first uses up its own attempts."""
    jobs = failed_jobs(context)
    if len(jobs) > MOST_JOBS:
        plan.escalate(f"Many jobs are failing in the {jobs[0].queue} queue. Have the TMS's owners find out why.")
        return
    serials = {str(job.args["serial_number"]) for job in jobs if "serial_number" in job.args}
    troubled = Finding.objects.filter(cleared_at=None, subject_type=SubjectType.TERMINAL, subject_ref__in=serials)
    left_to_others = known_down(serials).union(troubled.values_list("subject_ref", flat=True))
    for job in jobs:
        if job.state != "discarded":
            plan.say("The TMS is still retrying by itself.")
        elif job.args.get("serial_number") in left_to_others:
            plan.say("A job is not retried while its terminal is down, or another agent is seeing to it.")
        else:
            _retry(context, plan, job, None)


def _retry(context: TurnContext, plan: Plan, job: Job, input_at: datetime | None) -> None:
    ours = [action for action in context.carried_out(retry_job.name) if action.params["job_id"] == job.id]
    tried_at = max((action.executed_at for action in ours if action.executed_at), default=None)
    if tried_at and tried_at >= (input_at or tried_at):
        if context.now < tried_at + TIME_TO_RUN:
            plan.say(f"Wait to see what came of retrying job {job.id}.")
            plan.wait(tried_at + TIME_TO_RUN)
        else:
            plan.escalate(f"A retry did not mend job {job.id} ({job.worker}). Have the TMS's owners look at its error.")
        return
    if input_at and job.attempted_at and job.attempted_at < input_at:
        why, level = "It last failed before its input was ready, and that is ready now.", Confidence.MEDIUM_HIGH
    else:
        why, level = "Nothing that it needs is missing, so its fault may have passed.", Confidence.MEDIUM
    plan.say(f"Retry job {job.id} once. {why}")
    plan.evidence += [f"Job {job.id} last failed with “{error.error}”." for error in job.errors[-1:]]
    plan.steps.append(Step(retry_job.name, {"job_id": job.id}, why, WORTH[level]))
