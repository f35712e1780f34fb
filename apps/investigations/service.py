"""Asking a question and running it, for every interface alike."""

import time
from datetime import datetime

from django.db import transaction

from apps.accounts.models import User
from apps.core import clock
from apps.core.redaction import redact_text
from apps.estate.identity import known_identifiers
from apps.investigations import reasoning
from apps.investigations.models import Investigation, StoredEvidence, scope_key
from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.tools.boundary import Caller


def open_investigation(
    question: str,
    user: User | None = None,
    *,
    as_of: datetime | None = None,
    scope: Scope | None = None,
    parent: Investigation | None = None,
    provider: str = "",
    model: str = "",
) -> Investigation:
    """A `scope` with a kind is taken as given, and the question is then only its title."""
    return Investigation.objects.create(
        user=user,
        merchant_scope=scope_key(user),
        question=redact_text(question.strip(), known_identifiers),
        as_of=as_of or clock.now(),
        body={"scope": scope.model_dump(mode="json")} if scope else {},
        parent=parent,
        provider=provider,
        model=model,
    )


def run_now(investigation: Investigation) -> Report:
    """In this process, as commands do."""
    started, report = time.perf_counter(), investigation.report()
    caller = Caller.of(investigation.user, investigation.ref, rate_limited=False)
    with clock.stopped_at(investigation.as_of):
        report.status = reasoning.answer(investigation, report, caller, None)
    report.duration_ms = round(1000 * (time.perf_counter() - started))
    _store(investigation, report)
    return report


@transaction.atomic
def _store(investigation: Investigation, report: Report) -> None:
    investigation.status, investigation.cause = report.status.value, report.cause or ""
    investigation.body = report.model_dump(mode="json", exclude={"evidence"})
    investigation.save()
    StoredEvidence.objects.bulk_create(
        StoredEvidence(investigation=investigation, number=number, entry=entry.model_dump(mode="json"))
        for number, entry in enumerate(report.evidence, 1)
    )
