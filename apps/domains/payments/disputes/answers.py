"""Traces a file's rows under the boundary's terms: the caller's merchant scope, redaction, and a record."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from time import perf_counter
from typing import NamedTuple

from apps.core.redaction import redact_text
from apps.core.spreadsheets import Book, Limits, NoHeader, Table, UnreadableTable, parse_tables
from apps.core.spreadsheets.dates import Order
from apps.core.spreadsheets.limits import MAX_COLUMNS, TOO_WIDE, TooMuch
from apps.domains.payments.disputes.headers import LAYOUT, NEEDED, unused_twins
from apps.domains.payments.disputes.masking import redacted, redacted_texts
from apps.domains.payments.disputes.resolving import Answer, Resolver
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.reading import Call, during
from apps.estate.visibility import limited_to
from apps.tools.boundary import Caller
from apps.tools.models import ToolCall

__all__ = ["Answer", "Dispute", "Disputes", "answer_book", "answer_disputes", "book_in", "distinct"]

LIMITS = Limits(rows=100_000, cells=5_000_000)

OnProgress = Callable[[int, int], None]  # rows done, rows in all


class Dispute(NamedTuple):
    line: int
    cells: dict[str, str]
    answer: Answer
    sheet: str = ""  # empty where the file has only one


@dataclass(frozen=True)
class Disputes:
    """Redacted, and in the file's order."""

    header: list[str]  # the keys of each row's cells
    rows: list[Dispute]
    notes: list[str]

    def tally(self) -> list[tuple[str, int]]:
        return Counter(row.answer.outcome for row in self.rows).most_common()


def answer_disputes(
    content: bytes, caller: Caller, *, order: Order | None = None, on_progress: OnProgress | None = None
) -> Disputes:
    """Raises UnreadableTable or SourceUnavailable, whose messages are fit to show."""
    return answer_book(book_in(content, LIMITS), sha256(content).hexdigest(), caller, order, on_progress)


def book_in(content: bytes, limits: Limits) -> Book:
    try:
        book = parse_tables(content, LAYOUT, limits)
    except NoHeader:
        raise UnreadableTable(NEEDED) from None
    except UnreadableTable as error:
        raise UnreadableTable(redact_text(str(error))) from None
    # Every row comes back under the columns of all the tables together.
    width = len({name for table in book.tables for name in _names_of(table)})
    if width > MAX_COLUMNS:
        raise UnreadableTable(TOO_WIDE)
    if width * book.row_count > limits.cells:
        raise TooMuch(limits.cells, "cells")
    for table in book.tables:
        book.notes.extend(
            f'Column {position + 1}, "{table.header[position]}", names a key as another does, and was not traced.'
            for position in unused_twins(table.header)
        )
    return book


def answer_book(
    book: Book, digest: str, caller: Caller, order: Order | None = None, on_progress: OnProgress | None = None
) -> Disputes:
    params = {"rows": book.row_count, "sha256": digest}
    record = ToolCall(user=caller.user, via=caller.via, tool="trace_disputes", params=params, scans_fleet=False)
    started, call, done = perf_counter(), Call(row_cap=None), 0

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        if on_progress:
            on_progress(done, book.row_count)

    try:
        with limited_to(caller.view), during(call), explaining_failures():
            advance(0)
            resolver = Resolver(order, advance)
            answers = [answer for table in book.tables for answer in resolver.answers(table)]
        record.row_count = sum(answer.cause is not None for answer in answers)
    except SourceUnavailable as error:
        record.error = redact_text(str(error))
        raise
    finally:
        record.duration_ms = round(1000 * (perf_counter() - started))
        record.save()
    with limited_to(caller.view):
        return _redacted(book, answers, [*book.notes, *dict.fromkeys(resolver.notes), *call.notes])


def _redacted(book: Book, answers: list[Answer], notes: list[str]) -> Disputes:
    tables = [redacted(table) for table in book.tables]
    blank = {name: "" for table in tables for name in _names_of(table)}
    messages = redacted_texts(answer.message for answer in answers)
    told = (
        one if one.message == text else one._replace(message=text) for one, text in zip(answers, messages, strict=True)
    )
    rows = []
    for table in tables:
        names = _names_of(table)
        rows += [
            Dispute(line, blank | dict(zip(names, cells, strict=False)), answer, table.sheet)
            for line, cells, answer in zip(table.lines, table.rows, told, strict=False)
        ]
    return Disputes(list(blank), rows, redacted_texts(notes))


def _names_of(table: Table) -> list[str]:
    return distinct(table.header + [""] * (max(map(len, table.rows)) - len(table.header)))


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is empty or taken gets its column's number."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while not name or name in taken:
            name = f"{name or 'column'} {number}"
        taken[name] = None
    return list(taken)
