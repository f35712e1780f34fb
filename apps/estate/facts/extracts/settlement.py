"""The settlement run, what it reported for each payment and merchant, and what was paid out."""

# ruff: noqa: S608

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from apps.core import clock
from apps.estate.facts.extracts.shapes import (
    Builder,
    Computed,
    Copied,
    Span,
    in_settlement_currency,
    lacking,
    read,
    same,
)
from apps.estate.facts.reading import once
from apps.estate.facts.settlement.days import by_now
from apps.estate.facts.settlement.exceptions import ExceptionRow
from apps.estate.facts.settlement.runs import checkpoints
from apps.estate.facts.tracing.payouts import BANK_CONFIRMS_WITHIN, Payouts
from apps.estate.facts.tracing.rows import Batch, Payout
from apps.estate.models import Checkpoint, DumpFile, Mis, MisItem, PayoutBatch, PayoutItem, ReconException

EVER = date(1971, 1, 1), date(2200, 1, 1)

_REPORTS = Copied("reports", Mis, same("settlement_date", "generated_at", "approved_at") | {"mis_id": "id"}, {})
_OF_REPORT: dict[str, Any] = {"mis_id": "settlement_mis_id", "mid": "merchant_mid"}
ITEMS = Copied(
    "settlement_items",
    MisItem,
    _OF_REPORT | {name: f"{name}_amount" for name in ("gross", "mdr", "vat", "net")},
    same("rrn", "tid") | {"auth_code": "auth_number"},
    time="settlement_mis_id",
)
_PAYOUTS = Copied(
    "payouts",
    PayoutItem,
    _OF_REPORT | {"batch_id": "payout_batch_id", "amount": "payout_amount", "item_status": "status"},
    same("failure_reason") | {"bank_reference": "bank_transfer_ref"},
    time="settlement_mis_id",
)
DUMPS = Copied(
    "dump_files",
    DumpFile,
    same("settlement_date", "status", "received_at", "parsed_at") | {"source": "dump_source"},
    same("file_name", "row_count", "error"),
)


def reports(sql: Builder, _: Span) -> str:
    now = sql.bind(clock.now())
    return f"""
        SELECT * REPLACE (if(approved_at <= {now}, approved_at, NULL) AS approved_at),
            if(approved_at <= {now}, 'approved', 'generated') AS mis_status
        FROM {sql.table(_REPORTS)} WHERE generated_at <= {now}"""


@once
def _report_days() -> list[tuple[int, date]]:
    return list(Mis.objects.filter(settlement_date__isnull=False).values_list("id", "settlement_date"))


def reports_within(span: Span) -> Span:
    """By their ids."""
    if span == Span():
        return span
    first, end = (clock.local(edge).date() if edge else limit for edge, limit in zip(span, EVER, strict=True))
    ids = [key for key, day in _report_days() if first <= day < end]
    return Span(min(ids, default=0), max(ids, default=-1) + 1)


def items(sql: Builder, span: Span) -> str:
    return f"""
        SELECT *, mdr + vat AS fee, {in_settlement_currency(sql)}
        FROM {sql.table(ITEMS, reports_within(span))} JOIN {sql.table(reports)} USING (mis_id)"""


class Sent(NamedTuple):
    batch_id: int
    batch_status: str
    at: datetime
    confirmed_at: datetime | None
    confirmation_overdue: bool


def _batches(_: Span) -> Iterator[Sent]:
    for row in read(PayoutBatch.objects.all(), ("id", "status", "inserted_at", "transmitted_at"), ["confirmed_at"]):
        sent_at = row["transmitted_at"]
        is_overdue = row["status"] == "transmitted" and bool(sent_at) and clock.now() > sent_at + BANK_CONFIRMS_WITHIN
        yield Sent(row["id"], row["status"], sent_at or row["inserted_at"], row["confirmed_at"], is_overdue)


BATCHES = Computed("payout_batches", Sent, _batches, lacking=lacking(PayoutBatch, confirmed_at="confirmed_at"))


class Fate(NamedTuple):
    batch_status: str
    item_status: str
    status: str


def _fates(_: Span) -> Iterator[Fate]:
    """What a trace makes of each pair of a batch's and an item's word."""
    for of_batch in ("created", "transmitted", "confirmed", "rejected"):
        for of_item in ("pending", "paid", "failed"):
            batch: dict[str, Any] = dict.fromkeys(Batch._fields) | {"status": of_batch}
            item: dict[str, Any] = dict.fromkeys(Payout._fields) | {"batch_id": 1, "cents": 1, "status": of_item}
            judged = Payouts.of(1, [Payout(**item)], {1: Batch(**batch)})
            waiting = "unsent" if of_batch == "created" else "unconfirmed"
            yield Fate(of_batch, of_item, "paid" if judged.confirmed_cents else waiting if judged.alive else "failed")


_FATES = Computed("payout_fates", Fate, _fates)


def payouts(sql: Builder, _: Span) -> str:
    """Of every MIS, since a late payout may be for any."""
    return f"""
        SELECT *, {in_settlement_currency(sql)}
        FROM {sql.table(_PAYOUTS)} LEFT JOIN {sql.table(BATCHES)} USING (batch_id)
        LEFT JOIN {sql.table(_FATES)} USING (batch_status, item_status) LEFT JOIN {sql.table(reports)} USING (mis_id)"""


class Deadline(NamedTuple):
    settlement_date: date
    checkpoint: str
    state: str
    due_at: datetime
    completed_at: datetime | None
    minutes_late: int


def _deadlines(_: Span) -> Iterator[Deadline]:
    return (Deadline(**each.model_dump(include=set(Deadline._fields))) for each in checkpoints(EVER))


CHECKPOINTS = Computed("checkpoints", Deadline, _deadlines, oldest=(Checkpoint, "due_at"))


class Case(NamedTuple):
    exception_id: int
    settlement_date: date
    exception_type: str
    status: str
    due_at: datetime
    raised_at: datetime
    resolved_at: datetime | None
    source: str | None
    mid: str | None
    tid: str | None
    rrn: str | None
    amount: Decimal | None
    unresolved: bool
    overdue: bool


def _cases(span: Span) -> Iterator[tuple[Any, ...]]:
    needed = ("id", "settlement_date", "exception_type", "status", "sla_due_at", "inserted_at")
    optional = ("resolved_at", "dump_source", "merchant_mid", "tid", "rrn", "core_transaction__amount")
    for row in read(ReconException.objects.filter(span.covering("inserted_at")), needed, optional):
        case = ExceptionRow.model_construct(**row)
        row |= {"resolved_at": by_now(row["resolved_at"])}
        row |= {"status": "open"} if case.is_open and case.status == "resolved" else {}
        yield *(row[name] for name in (*needed, *optional)), case.is_open, case.is_overdue


_CASES = Computed(
    "exceptions",
    Case,
    _cases,
    oldest=(ReconException, "inserted_at"),
    lacking=lacking(ReconException, resolved_at="resolved_at", source="dump_source", mid="merchant_mid", rrn="rrn"),
)


def exceptions(sql: Builder, span: Span) -> str:
    return f"""
        SELECT *, {in_settlement_currency(sql)},
            epoch(if(unresolved, {sql.bind(clock.now())}, resolved_at) - raised_at) / 86400 AS age
        FROM {sql.table(_CASES, span)}"""
