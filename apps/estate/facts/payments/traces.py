"""One payment: its whole trail, or just what the switch has."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Self

from django.db.models import QuerySet
from pydantic import Field, model_validator

from apps.core import wording
from apps.estate.facts.money.currency import in_minor_units
from apps.estate.facts.reading import sample
from apps.estate.facts.shapes import LONGEST_WINDOW, WINDOW_DAYS, Arguments, Moment, Result, Row, RowId
from apps.estate.facts.tracing.keys import WHAT_FINDS_A_PAYMENT, Key, spellings
from apps.estate.facts.tracing.results import TraceResult, in_full
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.models import ApprovedPayment, FailedPayment, Reversal


class SwitchKey(Arguments):
    rrn: str | None = None
    tid: str | None = None
    auth_number: str | None = None
    stan: str | None = None
    invoice_number: str | None = None
    start: Moment | None = Field(default=None, description="With `end`, when it was made; usually one business day.")
    end: Moment | None = None

    @model_validator(mode="after")
    def _can_be_found(self) -> Self:
        if self.start and self.end:
            if not timedelta(0) < self.end - self.start <= LONGEST_WINDOW:
                raise ValueError(f"the window must end after it starts, and cover {WINDOW_DAYS} days at most")
        elif self.start or self.end:
            raise ValueError("give both start and end, or neither")
        self._require_lead(self.key())
        return self

    def _require_lead(self, key: Key) -> None:
        if key.lead is None or key.is_loose:
            raise ValueError("give an RRN, or a TID with an auth code, a STAN, an invoice or a window")

    def key(self) -> Key:
        return Key(**{name: value for name, value in self if name in Key._fields and value != ""})


class PaymentKey(SwitchKey):
    core_id: RowId | None = None
    serial_number: str | None = Field(default=None, description="In place of the TID.")
    mid: str | None = None
    amount: Decimal | None = Field(default=None, ge=0, lt=10**12)
    currency: str | None = Field(default=None, pattern=r"^[A-Z]{3}$", description="Of the amount, as ISO 4217 letters.")
    reference: str | None = Field(default=None, description="The acquirer's or the scheme's.")
    last_four: str | None = Field(default=None, pattern=r"^\d{4}$", description="The card number's last four digits.")

    def _require_lead(self, key: Key) -> None:
        if key.lead is None:
            raise ValueError(f"a payment is found by {WHAT_FINDS_A_PAYMENT}")

    def key(self) -> Key:
        return super().key()._replace(cents=None if self.amount is None else in_minor_units(self.amount))


def trace_transaction(args: PaymentKey) -> TraceResult:
    """Follow one card or QR payment through switch, dump, core, MIS, payout and bank, and name its first break.

    Give an RRN, a core id, an auth code, a reference, the card's last four digits, an amount with a day or a shop, or a
    TID and a day with a STAN or an invoice.
    If several payments fit, the result lists them: ask again with a TID, a day or an amount.
    """
    tracer, key = Tracer(), args.key()
    (trace,) = tracer.trace([key])
    return in_full(trace, tracer.searched_everywhere(key))


class SwitchRow(Row):
    id: int
    tid: str = Field(validation_alias="s_tid")
    mid: str = Field(validation_alias="s_mid")
    rrn: str | None = Field(validation_alias="reference_no")
    created_at: datetime
    stan: str | None = Field(default=None, validation_alias="s_tid_stan")
    amount: Decimal | None = Field(default=None, validation_alias="total_amount")
    response_code: str | None = None
    masked_card_no: str | None = None


class AttemptRow(SwitchRow):
    auth_number: str | None = Field(default=None, validation_alias="approval_code")
    invoice_number: str | None = Field(default=None, validation_alias="s_tid_invoice_no")
    acquirer_reference_no: str | None = None
    scheme_reference_no: str | None = None
    currency_code: str | None = None
    mcc_code: str | None = None


class ReversalRow(SwitchRow):
    status: str = Field(description="Only COMPLETED undoes a payment.")


class SwitchTransactions(Result):
    approved: list[AttemptRow]
    failed: list[AttemptRow]
    reversals: list[ReversalRow]

    def summary(self) -> str:
        reversals = wording.count(len(self.reversals), "reversal")
        return f"The switch lists {len(self.approved):,} approved, {len(self.failed):,} failed and {reversals}."


def get_switch_transaction(args: SwitchKey) -> SwitchTransactions:
    """The switch's own rows for a card payment: approved, declined or timed out, and reversals.

    Give an RRN, or a TID with an auth code, a STAN, an invoice or a window. Old rows are purged, so finding none does
    not show that there was no payment; trace_transaction also looks in the dumps and the core.
    """
    approved = sample(_attempts(ApprovedPayment.objects.all(), args), AttemptRow)
    failed = sample(_attempts(FailedPayment.objects.all(), args), AttemptRow)
    rrns = spellings("rrn", args.rrn) if args.rrn else {row.rrn for row in approved + failed if row.rrn}
    reversals = Reversal.objects.filter(reference_no__in=rrns).order_by("created_at", "id")
    if args.tid:
        reversals = reversals.filter(s_tid__in=spellings("tid", args.tid))
    return SwitchTransactions(approved=approved, failed=failed, reversals=sample(reversals, ReversalRow))


def _attempts(rows: QuerySet[Any], args: SwitchKey) -> QuerySet[Any]:
    for name in ("rrn", "tid", "auth_number", "stan", "invoice_number"):
        if value := getattr(args, name):
            rows = rows.filter(**{f"{AttemptRow.model_fields[name].validation_alias}__in": spellings(name, value)})
    if args.start:
        rows = rows.filter(created_at__gte=args.start, created_at__lt=args.end)
    return rows.order_by("created_at", "id")
