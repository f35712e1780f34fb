"""Traces a table's rows under the boundary's terms: the caller's merchant scope, redaction, and a record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from itertools import zip_longest
from time import perf_counter
from typing import Literal, NamedTuple

from apps.core.redaction import redact, redact_text
from apps.core.spreadsheets import NoHeader, Table, UnreadableTable, parse_table
from apps.domains.payments.disputes.dates import Order
from apps.domains.payments.disputes.headers import NEEDED, is_header
from apps.domains.payments.disputes.requests import Request, requests_in
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.reading import Call, during
from apps.estate.facts.tracing.findings import Cause, Hop, State
from apps.estate.facts.tracing.narration import message
from apps.estate.facts.tracing.tracer import Trace, Tracer
from apps.estate.identity import known_identifiers
from apps.estate.visibility import limited_to
from apps.tools.boundary import Caller
from apps.tools.models import ToolCall

MAX_DISPUTES = 100_000
MAX_COLUMNS = 200

OnProgress = Callable[[int, int], None]  # rows done, rows in all


class Answer(NamedTuple):
    status: Literal["traced", "ambiguous", "unreadable"]
    message: str
    cause: Cause | None = None
    first_break: Hop | None = None
    states: tuple[State, ...] = ()  # of each hop, in order
    rrn: str | None = None  # of the payment found


class Dispute(NamedTuple):
    line: int
    cells: dict[str, str]
    answer: Answer


@dataclass(frozen=True)
class Disputes:
    """Redacted, and in the file's order."""

    header: list[str]  # the keys of each row's cells
    rows: list[Dispute]
    notes: list[str]


def answer_disputes(
    content: bytes, caller: Caller, *, order: Order | None = None, on_progress: OnProgress | None = None
) -> Disputes:
    """Raises UnreadableTable or SourceUnavailable, whose messages are fit to show."""
    table = _table_in(content)
    params = {"rows": len(table.rows), "sha256": sha256(content).hexdigest()}
    record = ToolCall(user=caller.user, via=caller.via, tool="trace_disputes", params=params, scans_fleet=False)
    started, call = perf_counter(), Call(row_cap=None)
    try:
        with limited_to(caller.view), during(call), explaining_failures():
            answers = _answers(requests_in(table, order), on_progress)
        record.row_count = sum(answer.status == "traced" for answer in answers)
    except SourceUnavailable as error:
        record.error = redact_text(str(error))
        raise
    finally:
        record.duration_ms = round(1000 * (perf_counter() - started))
        record.save()
    footers = [f"Line {line} was taken for a footer, and is not answered." for line in table.footer_lines]
    return _redacted(table, answers, call.notes + footers)


def _table_in(content: bytes) -> Table:
    try:
        table = parse_table(content, is_header, MAX_DISPUTES)
    except NoHeader:
        raise UnreadableTable(NEEDED) from None
    if not table.rows:
        raise UnreadableTable("The file has a header, but no rows under it.")
    if max(map(len, table.rows)) > MAX_COLUMNS:
        raise UnreadableTable(f"The file has more than {MAX_COLUMNS} columns. Remove those that are not needed.")
    return table


def _answers(requests: list[Request], on_progress: OnProgress | None) -> list[Answer]:
    traces = Tracer().trace([request.key for request in requests if request.key])
    answers: list[Answer] = []
    for request in requests:
        if on_progress and len(answers) % 100 == 0:
            on_progress(len(answers), len(requests))
        answers.append(_answer(request, next(traces)) if request.key else Answer("unreadable", request.problem))
    if on_progress:
        on_progress(len(answers), len(requests))
    return answers


def _answer(request: Request, trace: Trace) -> Answer:
    verdict, text = trace.verdict, message(trace)
    if verdict is None:
        return Answer("ambiguous", f"{text} {request.problem}".strip())
    if trace.trail is None and request.doubt:
        return Answer("unreadable", request.doubt)
    rrn = trace.trail.payment.known("rrn") if trace.trail else None
    return Answer("traced", text, verdict.cause, verdict.first_break, verdict.states, rrn)


def _redacted(table: Table, answers: list[Answer], notes: list[str]) -> Disputes:
    """Cells go under their headers, by which a column of CVVs or expiry dates is known."""
    unnamed = [""] * (max(map(len, table.rows)) - len(table.header))
    header = distinct(redact(table.header + unnamed, known_identifiers))
    cells = [dict(zip_longest(header, row, fillvalue="")) for row in table.rows]
    cells, messages, notes = redact([cells, [answer.message for answer in answers], notes], known_identifiers)
    rows = [
        Dispute(line, row, answer if text == answer.message else answer._replace(message=text))
        for line, row, answer, text in zip(table.lines, cells, answers, messages, strict=True)
    ]
    return Disputes(header, rows, notes)


def distinct(names: Iterable[str]) -> list[str]:
    """A name that is empty or taken gets its column's number."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        while not name or name in taken:
            name = f"{name or 'column'} {number}"
        taken[name] = None
    return list(taken)
