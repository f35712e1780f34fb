"""An uploaded file of disputes, answered by a worker. It is redacted in memory, and only then stored."""

import csv
import io
import zlib
from collections import Counter
from time import monotonic
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.core import clock, jobs
from apps.core.jobs import JobKind, Lease, Queue
from apps.core.redaction import redact, redact_text
from apps.core.spreadsheets import NoHeader, Table, UnreadableTable, parse_table
from apps.domains.payments.disputes.answers import Disputes, answer_disputes, distinct
from apps.domains.payments.disputes.dates import Order
from apps.domains.payments.disputes.exports import as_csv
from apps.domains.payments.disputes.headers import NEEDED, is_header
from apps.estate.errors import SourceUnavailable
from apps.estate.identity import known_identifiers
from apps.estate.visibility import View, limited_to
from apps.investigations import service
from apps.investigations.models import DisputeFile, scope_key
from apps.investigations.report import Status
from apps.tools.boundary import Caller

LARGEST_MB = 2  # past 2.5 MB, Django would spool the raw upload to disk
LARGEST_BYTES = LARGEST_MB * 1024 * 1024
MOST_ROWS = 20_000
MOST_RUNNING_FOR_A_USER = 3
ROWS_SHOWN = 100
SECONDS_BETWEEN_STEPS = 0.5
TOO_LARGE = f"A file has {LARGEST_MB} MB at most. Split it, or give it to `manage.py trace --file`."
ORDERS: dict[str, Order] = {"dmy": "dmy", "mdy": "mdy"}


class UploadRefused(Exception):
    pass


def upload(name: str, content: bytes, user: User, date_order: str = "") -> DisputeFile:
    """Raises PermissionDenied, or UploadRefused with a message that is fit to show."""
    service.require_asker(user)
    if len(content) > LARGEST_BYTES:
        raise UploadRefused(TOO_LARGE)
    if date_order and date_order not in ORDERS:
        raise UploadRefused("The date order is dmy or mdy.")
    if files_of(user).filter(status=Status.RUNNING).count() >= MOST_RUNNING_FOR_A_USER:
        raise UploadRefused(f"You have {MOST_RUNNING_FOR_A_USER} files under way. Send this when one has ended.")
    table = _table_in(content)
    with limited_to(View(user.mids)):
        name, redacted = redact_text(name, known_identifiers), _redacted_csv(table)
    with transaction.atomic():
        file = DisputeFile.objects.create(
            user=user,
            merchant_scope=scope_key(user),
            name=name[:200],
            as_of=clock.now(),
            date_order=date_order,
            row_count=len(table.rows),
            notes=[f"Line {line} was taken for a footer, and is not answered." for line in table.footer_lines],
            content=zlib.compress(redacted.encode()),
        )
        ANSWER_DISPUTES.enqueue(file.pk)
    return file


def files_of(user: User) -> QuerySet[DisputeFile]:
    """Newest first. Only the uploader's, and only while their merchant scope is the one that it was answered under."""
    jobs.recover()
    key = scope_key(user)
    own = DisputeFile.objects.filter(user=user).defer("content").order_by("-pk")
    return own if key is None else own.filter(merchant_scope=key, merchant_scope__contains=key)


def answers_as_csv(file: DisputeFile) -> str | None:
    return zlib.decompress(file.content).decode() if file.status == Status.COMPLETE else None


def _table_in(content: bytes) -> Table:
    try:
        table = parse_table(content, is_header, MOST_ROWS)
    except NoHeader:
        raise UploadRefused(NEEDED) from None
    except UnreadableTable as error:
        raise UploadRefused(redact_text(str(error))) from None
    if not table.rows:
        raise UploadRefused("The file has a header, but no rows under it.")
    return table


def _redacted_csv(table: Table) -> str:
    """Cells are judged under their headers, by which a column of CVVs is known. Each row keeps its length."""
    header = redact(table.header, known_identifiers)
    names = distinct(header + [""] * (max(map(len, table.rows)) - len(header)))
    rows = redact([dict(zip(names, row, strict=False)) for row in table.rows], known_identifiers)
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def _run(file_id: int, lease: Lease) -> None:
    file = DisputeFile.objects.get(pk=file_id)
    if not file.is_running:
        return
    next_step = 0.0

    def store(**fields: Any) -> None:
        with lease.fenced():
            DisputeFile.objects.filter(pk=file_id).update(**fields)

    def advance(done: int, total: int) -> None:
        nonlocal next_step
        if monotonic() >= next_step:
            store(rows_done=done)
            next_step = monotonic() + SECONDS_BETWEEN_STEPS

    caller = Caller(file.ref, file.user, View(file.mids), rate_limited=False)
    try:
        with clock.stopped_at(file.as_of):
            content, order = zlib.decompress(file.content), ORDERS.get(file.date_order)
            answered = answer_disputes(content, caller, order=order, on_progress=advance)
    except (UnreadableTable, SourceUnavailable) as error:
        with lease.fenced():
            _give_up(file_id, redact_text(str(error)))
    else:
        store(status=Status.COMPLETE.value, notes=file.notes + answered.notes, **_outcome(answered))


def _outcome(answered: Disputes) -> dict[str, Any]:
    answers = [row.answer for row in answered.rows]
    outcomes = [str(answer.cause or answer.status) for answer in answers]
    text = as_csv(answered.header, ((row.cells.values(), row.answer) for row in answered.rows))
    return {
        "rows_done": len(answers),
        "tally": Counter(outcomes).most_common(),
        "first_rows": [
            {"rrn": answer.rrn, "outcome": outcome, "message": answer.message}
            for answer, outcome in zip(answers[:ROWS_SHOWN], outcomes, strict=False)
        ],
        "content": zlib.compress(text.encode()),
    }


def _give_up(file_id: int, reason: str) -> None:
    running = DisputeFile.objects.filter(pk=file_id, status=Status.RUNNING)
    running.update(status=Status.FAILED.value, error=reason, content=b"")


ANSWER_DISPUTES = JobKind("disputes", _run, _give_up, queue=Queue.INVESTIGATIONS)
