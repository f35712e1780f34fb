"""One trace in full, as a tool returns it."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal, Self

from pydantic import Field

from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.shapes import Result, Row
from apps.estate.facts.tracing import narration
from apps.estate.facts.tracing.amounts import due_cents, reversed_cents
from apps.estate.facts.tracing.doubts import doubts
from apps.estate.facts.tracing.figures import as_amount, told
from apps.estate.facts.tracing.findings import Cause, Hop, HopFinding, State
from apps.estate.facts.tracing.hops import cents_before
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.payments import Payment, in_order
from apps.estate.facts.tracing.rows import CARD, MisItem
from apps.estate.facts.tracing.tracer import Trace
from apps.estate.facts.tracing.trails import Trail


class PaymentRow(Row):
    channel: Literal["card", "qr"]
    rrn: str | None
    tid: str | None
    mid: str | None
    auth_number: str | None
    stan: str | None
    invoice_number: str | None
    core_id: int | None
    amount: Decimal | None
    day: date | None = Field(description="In business time; for a payment in the dump alone, its settlement date.")
    at: datetime | None
    description: str
    currency: str | None = Field(default=None, description="Of `amount`. Later hops are in the settlement currency.")
    kind: Kind = Kind.SALE
    last_four: str | None = None
    due: Decimal | None = Field(
        default=None, description="To settle, before fees: with a tip, less a partial reversal."
    )

    @classmethod
    def of(cls, payment: Payment) -> Self:
        return cls(
            channel="card" if payment.first.channel == CARD else "qr",
            **{name: payment.known(name) for name in ("rrn", "tid", "mid", "auth_number", "stan", "invoice_number")},
            core_id=payment.cores[0].id if payment.cores else None,
            amount=as_amount(payment.first.cents),
            day=payment.day,
            at=payment.first.at,
            description=narration.described(payment),
            currency=currency_of(payment.first.currency),
            kind=payment.kind,
            last_four=payment.first.last_four,
            due=as_amount(due_cents(payment)),
        )


class HopRow(Row):
    hop: Hop
    state: State
    detail: str
    amount: Decimal | None = Field(default=None, description="At payout and bank, the merchant's total for the MIS.")
    expected_amount: Decimal | None = None
    due_at: datetime | None = None
    overdue: bool = Field(default=False, description="The whole day's run is behind, not this payment alone.")


class EventRow(Row):
    at: datetime
    text: str


class Deductions(Row):
    """The payment's line in the MIS."""

    gross: Decimal | None
    mdr: Decimal | None
    vat: Decimal | None
    net: Decimal | None


class TraceResult(Result):
    status: Literal["traced", "ambiguous"]
    cause: Cause | None = None
    first_break: Hop | None = None
    hops: list[HopRow] = []
    message: str
    payment: PaymentRow | None = None
    candidates: list[PaymentRow] = Field(default=[], description="The payments that fit, if several do.")
    caveats: list[str] = Field(default=[], description="Signs that another payment may have been meant.")
    remarks: list[str] = []
    events: list[EventRow] = []
    untested: list[Cause] = Field(default=[], description="Causes that the estate lacks the data to decide.")
    searched_everywhere: bool = True
    doubts: list[str] = Field(default=[], description="Other readings that the rows allow.")
    currency: str | None = Field(default=None, description="In which merchants are settled.")
    deductions: Deductions | None = None
    reversed: Decimal | None = Field(default=None, description="The part that was reversed, if only a part was.")
    cleared: str | None = Field(default=None, description="What kept it out of the MIS, and no longer does.")

    def summary(self) -> str:
        return self.message

    def row_count(self) -> int:
        return len(self.candidates) or int(self.payment is not None)

    def at(self, hop: Hop) -> HopRow:
        return self.hops[[*Hop].index(hop)]


def in_full(trace: Trace, searched_everywhere: bool) -> TraceResult:
    verdict, trail, message = trace.verdict, trace.trail, narration.message(trace)
    if verdict is None:
        candidates = [PaymentRow.of(payment) for payment in in_order(trace.match.payments)]
        return TraceResult(status="ambiguous", message=message, candidates=candidates, doubts=doubts(trace))
    return TraceResult(
        status="traced",
        cause=verdict.cause,
        first_break=verdict.first_break,
        hops=[_hop_row(finding, trail) for finding in verdict.findings],
        message=message,
        payment=PaymentRow.of(trail.payment) if trail else None,
        caveats=narration.caveats(trace),
        remarks=list(narration.remarks(trail)) if trail else [],
        events=[EventRow(at=at, text=text) for at, text in narration.events(trail)] if trail else [],
        untested=sorted(verdict.untested),
        searched_everywhere=searched_everywhere,
        doubts=doubts(trace),
        currency=settlement_currency(),
        deductions=_deductions(trail.item) if trail and trail.item else None,
        reversed=as_amount(reversed_cents(trail.payment) or None) if trail else None,
        cleared=narration.cleared(trail) if trail else None,
    )


def _deductions(item: MisItem) -> Deductions:
    parts = {"gross": item.cents, "mdr": item.mdr_cents, "vat": item.vat_cents, "net": item.net_cents}
    return Deductions(**{name: as_amount(cents) for name, cents in parts.items()})


def _hop_row(finding: HopFinding, trail: Trail | None) -> HopRow:
    hop = finding.hop
    row = HopRow(hop=hop, state=finding.state, detail=told(finding, trail), overdue=finding.overdue)
    if trail is None:
        return row
    row.due_at = {Hop.DUMP: trail.dump_due, Hop.MIS: trail.mis_due, Hop.BANK: trail.bank_due}.get(hop)
    if hop in (Hop.PAYOUT, Hop.BANK):
        row.amount, row.expected_amount = as_amount(trail.payouts.sent_cents), as_amount(trail.payouts.net_cents)
    elif there := {Hop.DUMP: trail.dump, Hop.CORE: trail.core, Hop.MIS: trail.item}.get(hop, trail.payment.origin):
        row.amount = as_amount(there.cents)
        row.expected_amount = None if hop is Hop.SWITCH else as_amount(cents_before(trail, hop))
    return row
