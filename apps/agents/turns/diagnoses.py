"""A turn's diagnoses are the investigator's own. They are kept only if a decision comes to rest on them."""

import time
from datetime import datetime, timedelta
from typing import Any

from apps.agents.models.incidents import Incident
from apps.core import clock
from apps.core.jobs import Lease
from apps.estate import standing
from apps.estate.errors import SourceUnavailable
from apps.investigations import answering
from apps.investigations.evidence import Budget, Inquiry
from apps.investigations.jobs import Progress
from apps.investigations.models import Investigation
from apps.investigations.report import BUILTIN, Report, Status
from apps.investigations.scope.subject import Scope
from apps.policy.models import Policy
from apps.tools.boundary import Caller

FRESH_FOR = timedelta(minutes=5)


def fresh_report(incident: Incident, scope: Scope, changed_at: datetime) -> Report | None:
    """One on the same subject since things last changed. Never a model's, nor one made under a merchant scope."""
    now = clock.now()
    recent = incident.investigations.filter(
        status=Status.COMPLETE, merchant_scope=None, as_of__range=(max(now - FRESH_FOR, changed_at), now)
    )
    for investigation in recent.order_by("-pk"):
        report = investigation.report_without_ledger()
        if report.model_id == BUILTIN and _subject(report.scope) == _subject(scope):
            return investigation.report()
    return None


def new_report(incident: Incident, scope: Scope, policy: Policy) -> Report:
    """Raises SourceUnavailable. A report that could not tell what was meant has no cause and no confidence."""
    started = time.perf_counter()
    question = f"{incident.get_agent_display()} asks: what is behind {incident.ref}?"
    report = Report(question=question, as_of=clock.now(), scope=scope.model_copy(deep=True))
    caller = Caller(incident.ref, rate_limited=False)
    with standing.watching() as met:
        report.status = answering.reason(Inquiry(report, caller, Budget(policy.rounds, policy.tool_calls)))
    if barring := [fault for fault in met.faults if fault.since or (fault in met.refused and not fault.is_accepted)]:
        raise standing.Unsound(barring[0])  # no agent acts on a source that has stopped or fails a check
    if report.status is Status.FAILED:
        raise SourceUnavailable(report.error)
    report.duration_ms = round(1000 * (time.perf_counter() - started))
    return report


def keep(report: Report, lease: Lease) -> Investigation:
    """It has no asker, so it counts against nobody's quota."""
    if report.ref:
        return Investigation.objects.by_ref(report.ref)
    investigation = Investigation.objects.create(
        question=report.question, as_of=report.as_of, given_scope=report.scope.model_dump(mode="json"), is_listed=False
    )
    report.ref = investigation.ref
    Progress(investigation, lease).store(report)
    return investigation


def _subject(scope: Scope) -> dict[str, Any]:
    return scope.model_dump(exclude={"start", "end", "focus", "assumptions"})
