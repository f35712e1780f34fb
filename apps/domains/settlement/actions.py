"""Actions on jobs and on the settlement day. None of them changes an amount or a hold."""

import json
import re
from datetime import date
from fnmatch import fnmatchcase
from typing import Any, Literal

from django.conf import settings
from pydantic import Field

from apps.core import wording
from apps.domains.config.actions import is_touchable, touchable_template
from apps.domains.fleet.actions import on_terminals
from apps.estate.facts.jobs import FAILING, PACKAGE_QUEUES, PUSH_QUEUE, JobOrder, job_order, untaken_config_types
from apps.estate.facts.knock_ons import sent_by_job
from apps.estate.facts.settlement.exceptions import exception_by_id
from apps.estate.facts.settlement.runs import dump_files, is_approved
from apps.estate.facts.shapes import Arguments, RowId
from apps.tools.action_contract import ActionRefused, Radius, RateLimit, Targets, action_tool, subject

# A worker is known when its name says the work of its queue, and says nothing else.
WORK_OF_QUEUE = {
    "parameter_push": {"parameter", "param", "config", "configuration", "emv", "push"},
    "app_package": {"app", "application", "package", "upgrade", "push"},
    "file_download": {"file", "download"},
    "reconciliation": {"reconciliation", "reconcile", "reconciler", "recon", "match", "dump"},
    "settlements": {"settlement", "mis", "report"},
    "payouts": {"payout"},
}
PLAIN_WORDS = {"worker", "job", "run", "build", "generate", "send", "process", "daily", "batch"}
MONEY_QUEUES = {"settlements", "payouts"}
DEVICE_QUEUES = {PUSH_QUEUE, *PACKAGE_QUEUES}
KEYS = re.compile(r"key|dukpt|\b(?:tmk|tpk|ipek|bdk|rki)\b")


class OneJob(Arguments):
    job_id: RowId


def _words(text: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*", text)]


def is_known_worker(queue: str, worker: str) -> bool:
    """RETRY_JOB_WORKERS, a list of `queue:worker` patterns, takes the place of the rule where it is set."""
    if patterns := settings.RETRY_JOB_WORKERS:
        return any(fnmatchcase(f"{queue}:{worker}", pattern) for pattern in patterns)
    words = {
        word if word == "mis" or word in PLAIN_WORDS else word.removesuffix("s")
        for word in _words(worker.rpartition(".")[2])
    }
    telling = words - PLAIN_WORDS
    return bool(telling) and telling <= WORK_OF_QUEUE.get(queue, set())


def _may_push_keys(job: JobOrder, args: dict[str, Any]) -> bool:
    written = f"{job.queue} {job.worker} {json.dumps(job.args)}"
    if KEYS.search(" ".join(_words(written))) or "key" in written.lower():
        return True
    if "config_type" in args and not is_touchable(args["config_type"]):
        return True
    if "template_id" in args:
        if not str(args["template_id"]).isdecimal() or len(str(args["template_id"])) > 18:
            return True
        touchable_template(int(args["template_id"]))
        return False
    if job.queue not in DEVICE_QUEUES or "config_type" in args:
        return False
    # The job does not say what it sends, so it may be any push that its terminal has not taken.
    types = untaken_config_types(args["serial_number"])
    return not all(map(is_touchable, types)) or (job.queue == "parameter_push" and not types)


@action_tool(
    "settlement",
    "T1",
    "A4",
    radius=Radius.RECORD,
    rate_limit=RateLimit(3),
    sets_off=lambda args: sent_by_job(args.job_id),
)
def retry_job(args: OneJob) -> Targets:
    """Run a failed job of the TMS again. It is T3 in the settlements and payouts queues, and never pushes keys."""
    job = job_order(args.job_id)
    if job is None:
        raise ActionRefused(f"The TMS has no job {args.job_id}.")
    if job.state not in FAILING:
        raise ActionRefused(f"Job {job.id} is {job.state}. Only a job that has failed is retried.")
    if not is_known_worker(job.queue, job.worker):
        raise ActionRefused(f"{job.worker} is not a known worker of the {job.queue} queue. See RETRY_JOB_WORKERS.")
    given = job.args if isinstance(job.args, dict) else {}
    reaches_device = job.queue in DEVICE_QUEUES or "serial_number" in given
    if reaches_device and not isinstance(given.get("serial_number"), str):
        raise ActionRefused(f"Job {job.id} does not name the one terminal that it would reach.")
    if _may_push_keys(job, given):
        raise ActionRefused(f"Job {job.id} may push keys, which no tool does.")
    return Targets(
        summary=f"Retry job {job.id} ({job.worker}, in {job.queue}).",
        subjects=[subject("job", job.id)],
        serial_numbers=on_terminals([given["serial_number"]], "").serial_numbers if reaches_device else [],
        tier=None if job.queue in WORK_OF_QUEUE.keys() - MONEY_QUEUES else "T3",
    )


class Classification(Arguments):
    exception_id: RowId
    exception_type: Literal[
        "late_presentment", "amount_mismatch", "missing_in_dump", "missing_in_core", "duplicate", "others"
    ]
    note: str = Field(default="", max_length=500)


class SettlementDay(Arguments):
    settlement_date: date


@action_tool("settlement", "T1", "A4", radius=Radius.RECORD, rate_limit=RateLimit(200))
def classify_exception(args: Classification) -> Targets:
    """Give an unresolved reconciliation exception its type and a note. Its amount, status and hold stay as they are."""
    found = exception_by_id(args.exception_id)
    if found is None:
        raise ActionRefused(f"There is no exception {args.exception_id}.")
    if not found.is_open:
        raise ActionRefused(f"Exception {args.exception_id} is resolved already.")
    summary = f"Classify exception {args.exception_id} as {args.exception_type}."
    return Targets(summary=summary, subjects=[subject("settlement_day", found.settlement_date)])


@action_tool("settlement", "T2", "A4", radius=Radius.RECORD, rate_limit=RateLimit(2))
def rerun_reconciliation(args: SettlementDay) -> Targets:
    """Match a day's dumps with the core transactions again, before that day's settlement report is approved."""
    day = args.settlement_date
    if not dump_files((day, day)):
        raise ActionRefused(f"No dump has arrived for {wording.day(day)}, so there is nothing to reconcile.")
    if is_approved(day):
        raise ActionRefused(f"The settlement report for {wording.day(day)} is approved, so its amounts must stand.")
    return Targets(summary=f"Reconcile {wording.day(day)} again.", subjects=[subject("settlement_day", day)])
