"""The rows that a trace reads, as tuples, and the columns that they come from. Amounts are in cents."""

from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Generic, NamedTuple, TypeVar

from apps.estate import models

Shape = TypeVar("Shape", bound=tuple[Any, ...])

CARD, QR = "pos", "qr"  # as core_transactions.source_type spells them


class Seen(StrEnum):
    APPROVED = "approved"
    FAILED = "failed"
    CLOUD = "cloud"
    REVERSAL = "reversal"
    DUMP = "dump"
    CORE = "core"


class Sighting(NamedTuple):
    """A payment as one table has it."""

    seen: Seen
    channel: str
    id: int
    rrn: str | None
    tid: str | None
    mid: str | None
    auth_number: str | None
    stan: str | None
    invoice_number: str | None
    cents: int | None
    at: datetime | None
    settlement_date: date | None
    status: str | None
    response: str | None  # a response code, or the rule that declined a QR payment
    link: int | None  # from a dump to the core, and from the core to the switch or the Cloud Layer
    held: bool | None
    kind: str | None
    tip: int | None
    currency: str | None  # as the switch writes it
    card: str | None  # masked
    acquirer_reference: str | None
    scheme_reference: str | None

    @property
    def last_four(self) -> str | None:
        ending = (self.card or "").rstrip()[-4:]
        return ending if ending.isdigit() else None


class DumpFile(NamedTuple):
    id: int
    status: str
    parsed_at: datetime | None
    row_count: int | None
    is_whole: bool | None  # the calendar sets it


class Mis(NamedTuple):
    id: int
    settlement_date: date
    status: str
    generated_at: datetime | None
    approved_at: datetime | None


class Deadline(NamedTuple):
    settlement_date: date
    checkpoint: str
    due_at: datetime


class MisItem(NamedTuple):
    core_id: int
    mis_id: int
    mid: str
    cents: int | None
    net_cents: int | None
    mdr_cents: int | None
    vat_cents: int | None


class Payout(NamedTuple):
    id: int
    mid: str
    batch_id: int
    status: str
    cents: int | None
    transfer_ref: str | None
    failure: str | None
    mis_id: int


class Batch(NamedTuple):
    id: int
    status: str
    transmitted_at: datetime | None
    confirmed_at: datetime | None


class Hit(NamedTuple):
    id: int
    core_id: int
    status: str
    rule_id: int | None
    at: datetime | None
    decided_at: datetime | None


class ReconCase(NamedTuple):
    id: int
    status: str
    core_id: int | None
    card_dump_id: int | None
    qr_dump_id: int | None
    rrn: str | None
    tid: str | None
    auth_number: str | None
    settlement_date: date | None
    kind: str | None
    at: datetime | None
    due_at: datetime | None
    resolved_at: datetime | None


@dataclass(frozen=True, eq=False)
class Source(Generic[Shape]):
    """Maps a shape's fields to a model's. Without a `needed` column the table is unreadable; a `wanted` one is None.

    So is an `extra` one, but its absence is not worth a note.
    """

    model: type[models.EstateModel]
    shape: type[Shape]
    needed: dict[str, str]
    wanted: dict[str, str] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    extra: dict[str, str] = field(default_factory=dict)


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


_AT_SWITCH = {"id": "id", "rrn": "reference_no", "tid": "s_tid", "mid": "s_mid", "at": "created_at"}
_OF_REVERSAL = {"stan": "s_tid_stan", "cents": "total_amount"}
_OF_CARD = _OF_REVERSAL | {
    "auth_number": "approval_code",
    "invoice_number": "s_tid_invoice_no",
    "response": "response_code",
}
_IN_DUMP = _same("id", "rrn", "tid", "settlement_date")
_OF_DUMP = _same("auth_number", "stan") | {"cents": "amount", "link": "core_transaction_id"}
_TYPED = {"kind": "payment_type", "tip": "tip_amount"}
_OF_SCHEME = _TYPED | {"scheme_reference": "scheme_reference_no"}
_ON_RECEIPT = _OF_SCHEME | {
    "currency": "currency_code",
    "card": "masked_card_no",
    "acquirer_reference": "acquirer_reference_no",
}

APPROVED = Source(
    models.ApprovedPayment, Sighting, _AT_SWITCH, _OF_CARD, {"seen": Seen.APPROVED, "channel": CARD}, _ON_RECEIPT
)
FAILED = Source(
    models.FailedPayment, Sighting, _AT_SWITCH, _OF_CARD, {"seen": Seen.FAILED, "channel": CARD}, _ON_RECEIPT
)
REVERSALS = Source(
    models.Reversal, Sighting, _AT_SWITCH | _same("status"), _OF_REVERSAL, {"seen": Seen.REVERSAL, "channel": CARD}
)
CLOUD = Source(
    models.QrPayment,
    Sighting,
    _same("id", "rrn", "tid", "status") | {"mid": "merchant_mid", "at": "inserted_at"},
    _same("auth_number", "invoice_number") | {"cents": "amount", "response": "decline_rule"},
    {"seen": Seen.CLOUD, "channel": QR},
    _OF_SCHEME,
)
CARD_DUMP = Source(
    models.SwitchDumpRecord,
    Sighting,
    _IN_DUMP,
    _OF_DUMP | {"response": "response_code"},
    {"seen": Seen.DUMP, "channel": CARD},
    _TYPED,
)
QR_DUMP = Source(models.QrDumpRecord, Sighting, _IN_DUMP, _OF_DUMP, {"seen": Seen.DUMP, "channel": QR}, _OF_SCHEME)
CORE = Source(
    models.CoreTransaction,
    Sighting,
    _same("id", "rrn", "tid") | {"mid": "merchant_mid", "channel": "source_type"},
    _same("auth_number", "stan", "invoice_number")
    | {"cents": "amount", "at": "transaction_at", "status": "settlement_status"}
    | {"link": "source_ref_id", "held": "risk_hold"},
    {"seen": Seen.CORE},
    _TYPED,
)
ORIGINS = {CARD: APPROVED, QR: CLOUD}
DUMPS = {CARD: CARD_DUMP, QR: QR_DUMP}
SEARCHED = (APPROVED, FAILED, CLOUD, CORE, CARD_DUMP, QR_DUMP)

DUMP_FILES = Source(
    models.DumpFile,
    DumpFile,
    {"source": "dump_source"} | _same("id", "status", "settlement_date"),
    _same("parsed_at"),
    extra=_same("row_count"),
)
REPORTS = Source(models.Mis, Mis, _same("id", "settlement_date", "status"), _same("generated_at", "approved_at"))
DEADLINES = Source(models.Checkpoint, Deadline, _same("settlement_date", "checkpoint", "due_at"))
MIS_ITEMS = Source(
    models.MisItem,
    MisItem,
    {"core_id": "core_transaction_id", "mis_id": "settlement_mis_id", "mid": "merchant_mid"},
    {"cents": "gross_amount", "net_cents": "net_amount"},
    extra={"mdr_cents": "mdr_amount", "vat_cents": "vat_amount"},
)
PAYOUTS = Source(
    models.PayoutItem,
    Payout,
    _same("id", "status") | {"mid": "merchant_mid", "batch_id": "payout_batch_id", "mis_id": "settlement_mis_id"},
    {"cents": "payout_amount", "transfer_ref": "bank_transfer_ref", "failure": "failure_reason"},
)
BATCHES = Source(models.PayoutBatch, Batch, _same("id", "status"), _same("transmitted_at", "confirmed_at"))
HITS = Source(
    models.RiskHit,
    Hit,
    _same("id", "status") | {"core_id": "core_transaction_id"},
    _same("rule_id", "decided_at") | {"at": "hit_at"},
)
RECON_CASES = Source(
    models.ReconException,
    ReconCase,
    _same("id", "status", "rrn", "tid") | {"core_id": "core_transaction_id"},
    _same("auth_number", "settlement_date", "resolved_at")
    | {"card_dump_id": "switch_dump_record_id", "qr_dump_id": "qr_dump_record_id"}
    | {"kind": "exception_type", "at": "inserted_at", "due_at": "sla_due_at"},
)
