"""An uploaded file of disputes, answered by a worker. It is redacted in memory, and only then stored."""

import json
import zlib
from hashlib import sha256
from time import monotonic
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.text import Truncator

from apps.accounts.models import User
from apps.core import clock, jobs
from apps.core.jobs import JobKind, Lease, Queue
from apps.core.redaction import redact_text
from apps.core.spreadsheets import Book, Limits, Table, UnreadableTable
from apps.core.spreadsheets.dates import Order
from apps.domains.payments.disputes.answers import Dispute, Disputes, answer_book, book_in
from apps.domains.payments.disputes.exports import as_csv
from apps.domains.payments.disputes.masking import redacted, redacted_texts
from apps.estate.errors import SourceUnavailable
from apps.estate.visibility import View, limited_to
from apps.investigations import service
from apps.investigations.models import DisputeFile, scope_key
from apps.investigations.report import Status
from apps.tools.boundary import Caller

LARGEST_MB = 2  # past 2.5 MB, Django would spool the raw upload to disk
LARGEST_BYTES = LARGEST_MB * 1024 * 1024
MOST_ROWS = 20_000
LIMITS = Limits(rows=MOST_ROWS, cells=1_000_000, text_mb=8)
MOST_RUNNING_FOR_A_USER = 3
ROWS_SHOWN = 100
CELLS_SHOWN, CHARACTERS_SHOWN = 12, 60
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
    try:
        book = book_in(content, LIMITS)
    except UnreadableTable as error:
        raise UploadRefused(str(error)) from None
    with limited_to(View(user.mids)):
        name, *notes = redacted_texts([name, *book.notes])
        tables = [vars(redacted(table)) for table in book.tables]
    with transaction.atomic():
        file = DisputeFile.objects.create(
            user=user,
            merchant_scope=scope_key(user),
            name=name[:200],
            as_of=clock.now(),
            date_order=date_order,
            row_count=book.row_count,
            notes=notes,
            content=zlib.compress(json.dumps(tables).encode()),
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


def _waiting(content: bytes) -> Book:
    if content.startswith(b"["):
        return Book([Table(**table) for table in json.loads(content)], [])
    return book_in(content, LIMITS)  # queued as CSV by an earlier release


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
            answered = answer_book(_waiting(content), sha256(content).hexdigest(), caller, order, advance)
    except (UnreadableTable, SourceUnavailable) as error:
        with lease.fenced():
            _give_up(file_id, redact_text(str(error)))
    else:
        store(status=Status.COMPLETE.value, notes=file.notes + answered.notes, **_outcome(answered))


def _outcome(answered: Disputes) -> dict[str, Any]:
    text = as_csv(answered.header, ((row.cells.values(), row.answer) for row in answered.rows))
    to_check = [row for row in answered.rows[ROWS_SHOWN:] if row.answer.status != "traced"]
    return {
        "rows_done": len(answered.rows),
        "tally": answered.tally(),
        "first_rows": [_in_brief(row) for row in answered.rows[:ROWS_SHOWN] + to_check[:ROWS_SHOWN]],
        "content": zlib.compress(text.encode()),
    }


def _in_brief(row: Dispute) -> dict[str, Any]:
    """With its cells, where somebody has to look at them."""
    answer = row.answer
    brief = {"line": row.line, "sheet": row.sheet, "rrn": answer.rrn, "outcome": answer.outcome}
    filled = [] if answer.status == "traced" and answer.rrn else [pair for pair in row.cells.items() if pair[1].strip()]
    cells = [[Truncator(text).chars(CHARACTERS_SHOWN) for text in pair] for pair in filled[:CELLS_SHOWN]]
    return brief | {"message": answer.message, "cells": cells}


def _give_up(file_id: int, reason: str) -> None:
    running = DisputeFile.objects.filter(pk=file_id, status=Status.RUNNING)
    running.update(status=Status.FAILED.value, error=reason, content=b"")


ANSWER_DISPUTES = JobKind("disputes", _run, _give_up, queue=Queue.INVESTIGATIONS)
