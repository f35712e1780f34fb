"""Each settlement day's run, its exceptions, its payouts, and jobs that fail."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta

from apps.agents.incidents.finders import Case, Finder
from apps.agents.incidents.queues import scope_of_queue
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.core import wording
from apps.domains.payments.causes.txn.explanations import EXPLANATIONS
from apps.estate.facts.tracing.findings import Cause
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

RUN, EXCEPTIONS, AGEING = "run", "exceptions", "ageing"
MEANINGS: Mapping[str, tuple[str, Severity, str]] = {
    Kind.CHECKPOINT_MISSED: (RUN, Severity.CRITICAL, "Settlement for {day} has missed a checkpoint"),
    Kind.CHECKPOINT_AT_RISK: (RUN, Severity.HIGH, "Settlement for {day} is likely to miss a checkpoint"),
    Kind.DUMP_MALFORMED: (RUN, Severity.HIGH, "A dump for {day} is malformed"),
    Kind.DUMP_LATE: (RUN, Severity.MEDIUM, "A dump for {day} is late"),
    Kind.JOB_FAILED: (RUN, Severity.MEDIUM, "A settlement job for {day} has failed"),
    Kind.EXCEPTION_CLUSTER: (EXCEPTIONS, Severity.MEDIUM, "Reconciliation for {day} raised unusually many exceptions"),
    Kind.EXCEPTIONS_AGEING: (AGEING, Severity.LOW, "Exceptions from {day} are falling due"),
}
# Each is an incident of its own.
UNPAID: Mapping[str, tuple[str, Cause]] = {
    Kind.PAYOUT_UNCONFIRMED: ("The bank has not confirmed the payouts for {day}", Cause.PAYOUT_UNCONFIRMED),
    Kind.PAYOUT_FAILED: ("A payout for {day} has failed", Cause.PAYOUT_FAILED),
    Kind.PAYOUT_MISSING: ("A merchant was left out of the payouts for {day}", Cause.PAYOUT_MISSING),
    Kind.PAYOUT_WRONG: ("A payout for {day} is for the wrong amount", Cause.AMOUNT_MISMATCH),
}


class Settlement(Finder):
    agent, domain = Agent.SETTLEMENT, Domain.SETTLEMENT
    # Oban retries by itself, and most failed jobs pass at the next attempt.
    waits = dict.fromkeys([*MEANINGS, *UNPAID], timedelta()) | {Kind.JOB_FAILED: timedelta(minutes=5)}

    def describe(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        if not (day := _day_of(lead)):
            return _of_queue(findings, lead)
        if lead.condition in UNPAID:
            return _of_payouts(findings, lead, day)
        family, severity, title = MEANINGS[lead.condition]
        if lead.data.get("is_overdue"):
            severity, title = Severity.MEDIUM, "Exceptions from {day} are overdue"
        if _is_orphan(lead):
            title = "A settlement job for {day} has been executing for too long"
        return Case(
            findings=findings,
            condition=lead.condition,
            family=family,
            about=About.SETTLEMENT_DAY,
            subject_ref=day.isoformat(),
            severity=severity,
            title=title.format(day=wording.day(day)),
            scope=Scope(kind="sla" if family == RUN else "lookup.exceptions", settlement_date=day),
        )


def _is_orphan(finding: Finding) -> bool:
    return bool(finding.data.get("state") == "executing")


def _day_of(finding: Finding) -> date | None:
    written = finding.data.get("settlement_date") if finding.condition == Kind.JOB_FAILED else finding.subject_ref
    with suppress(ValueError):
        return date.fromisoformat(str(written))
    return None


def next_step_for(condition: str) -> str:
    return EXPLANATIONS[UNPAID[condition][1]].actions[0].description


def _of_payouts(findings: Sequence[Finding], lead: Finding, day: date) -> Case:
    return Case(
        findings=findings,
        condition=lead.condition,
        family=lead.condition,
        about=About.SETTLEMENT_DAY,
        subject_ref=day.isoformat(),
        severity=Severity.HIGH if lead.data.get("merchants", 1) > 1 else Severity.MEDIUM,
        title=UNPAID[lead.condition][0].format(day=wording.day(day)),
        scope=Scope(kind="payout", settlement_date=day, mid=lead.data.get("mid")),
        next_step=next_step_for(lead.condition),
    )


def _of_queue(findings: Sequence[Finding], lead: Finding) -> Case:
    queue = str(lead.data.get("queue", ""))
    return Case(
        findings=findings,
        condition=lead.condition,
        family="jobs",
        about=About.QUEUE,
        subject_ref=queue,
        severity=Severity.LOW,
        title=f"Jobs are {'stuck' if _is_orphan(lead) else 'failing'} in the {queue} queue",
        scope=scope_of_queue(queue),
    )


FINDER = Settlement()
