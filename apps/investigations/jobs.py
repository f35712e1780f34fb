"""Running an investigation, and storing each step of it under its job's lease."""

import logging
import time

from django.db.models import F

from apps.core import change_hints, clock
from apps.core.jobs import JobKind, Lease, LeaseLost, Queue
from apps.estate.visibility import View
from apps.investigations import answering
from apps.investigations.models import Investigation, StoredEvidence
from apps.investigations.report import Report, Status
from apps.tools.boundary import Caller

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, investigation: Investigation, lease: Lease) -> None:
        self._investigation, self._lease = investigation, lease
        self._entries_stored = 0

    def store(self, report: Report) -> None:
        new_entries = [
            StoredEvidence(investigation=self._investigation, number=number, entry=entry.model_dump(mode="json"))
            for number, entry in enumerate(report.evidence[self._entries_stored :], self._entries_stored + 1)
        ]
        with self._lease.fenced():
            if not self._entries_stored:
                self._investigation.ledger.all().delete()  # an earlier attempt's
            StoredEvidence.objects.bulk_create(new_entries)
            store_body(self._investigation, report)
        self._entries_stored = len(report.evidence)


def store_body(investigation: Investigation, report: Report) -> None:
    Investigation.objects.filter(pk=investigation.pk).update(
        status=report.status.value,
        cause=report.cause or "",
        body=report.model_dump(mode="json", exclude={"evidence"}),
        revision=F("revision") + 1,
    )
    change_hints.hint(investigation.hint_group)


def _run(investigation_id: int, lease: Lease) -> None:
    investigation = Investigation.objects.get(pk=investigation_id)
    if not investigation.is_running:
        return  # an earlier attempt finished, and died before it could say so
    investigation.body = {}
    started, report = time.perf_counter(), investigation.report_without_ledger()
    progress = Progress(investigation, lease)
    # The scope under which the report is filed, even if the user's own has changed since they asked.
    caller = Caller(investigation.ref, investigation.user, View(investigation.mids), rate_limited=False)
    progress.store(report)
    try:
        with clock.stopped_at(investigation.as_of):
            report.status = answering.answer(investigation, report, caller, progress.store)
    except LeaseLost:
        raise
    except Exception:
        log.exception("%s failed.", investigation.ref)
        report = _failed(report, f"Tillwatch met a fault of its own. The log has the details, under {report.ref}.")
    report.duration_ms = round(1000 * (time.perf_counter() - started))
    progress.store(report)


def _give_up(investigation_id: int, reason: str) -> None:
    if investigation := Investigation.objects.filter(pk=investigation_id, status=Status.RUNNING).first():
        store_body(investigation, _failed(investigation.report_without_ledger(), reason))


def _failed(report: Report, error: str) -> Report:
    """Keeps what was read and spent, and drops whatever was half concluded."""
    kept = (
        *("ref", "question", "as_of", "scope", "evidence", "model_id", "prompt_version"),
        *("rounds", "tool_call_count", "input_tokens", "output_tokens", "cost_cents"),
    )
    return Report(**{name: getattr(report, name) for name in kept}, status=Status.FAILED, error=error)


def _is_a_persons(investigation_id: int) -> bool:
    return Investigation.objects.filter(pk=investigation_id).exclude(user=None).exists()


INVESTIGATE = JobKind("investigation", _run, _give_up, queue=Queue.INVESTIGATIONS, goes_first=_is_a_persons)
