"""Card and QR payments in one shape, so that one analysis of failures serves both."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Concat, NullIf
from pydantic import Field

from apps.core import clock
from apps.estate import identity
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.shapes import Window
from apps.estate.facts.tracing.kinds import CARD_IS_GOOD
from apps.estate.models import ApprovedPayment, FailedPayment, QrPayment, Terminal

Channel = Literal["card", "qr"]

# A failure's outcome is its response code, or one of these.
NO_REPLY, STUCK, DECLINED, BY_RULE = "none", "stuck", "declined", "rule:"
WALLET_IS_POLLED_FOR = timedelta(minutes=2)

# ISO 8583 codes that tell of a broken or silent system, and not of a refusal.
SYSTEM_ERRORS = frozenset({"06", "19", "68", "90", "91", "92", "96", NO_REPLY})


@dataclass(frozen=True)
class Attempts:
    """`failures` carry an `outcome`. `everything` holds each attempt once, failed or not. The rest name columns."""

    failures: QuerySet[Any]
    everything: tuple[QuerySet[Any], ...]
    time: str
    tid: str
    mid: str
    amount: str
    among: Mapping[str, Collection[str]] = field(default_factory=dict)  # what `where` was told
    outcomes: Collection[str] = ()  # and `failing_with`

    def where(self, condition: Q, **among: Collection[str]) -> Self:
        """`among` says the same of the payments' copies."""
        narrowed = tuple(rows.filter(condition) for rows in self.everything)
        return replace(
            self, failures=self.failures.filter(condition), everything=narrowed, among={**self.among, **among}
        )

    def between(self, start: datetime, end: datetime) -> Self:
        return self.where(Q(**{f"{self.time}__gte": start, f"{self.time}__lt": min(end, clock.now())}))

    def failing_with(self, outcomes: list[str]) -> Self:
        if not outcomes:
            return self
        return replace(self, failures=self.failures.filter(outcome__in=outcomes), outcomes=outcomes)

    def total(self) -> int:
        return sum(rows.count() for rows in self.everything)


def stuck_before() -> datetime:
    """A QR payment that was made by then, and is still pending, is stuck."""
    return clock.now() - WALLET_IS_POLLED_FOR


def attempts_by(channel: Channel) -> Attempts:
    if channel == "card":
        failed = FailedPayment.objects.all()
        coded = failed.annotate(outcome=Coalesce(NullIf("response_code", Value("")), Value(NO_REPLY)))
        coded = coded.exclude(outcome=CARD_IS_GOOD)
        return Attempts(coded, (ApprovedPayment.objects.all(), failed), "created_at", "s_tid", "s_mid", "total_amount")
    stuck = Q(status="pending", inserted_at__lte=stuck_before())
    outcome = Case(
        When(status="pending", then=Value(STUCK)),
        When(decline_rule__gt="", then=Concat(Value(BY_RULE), "decline_rule")),
        default=Value(DECLINED),
    )
    failures = QrPayment.objects.filter(stuck | Q(status="declined")).annotate(outcome=outcome)
    return Attempts(failures, (QrPayment.objects.all(),), "inserted_at", "tid", "merchant_mid", "amount")


def outcome_of(qr_status: str | None, code_or_rule: str | None) -> str | None:
    """As `attempts_by` names it, for a row of the cache. None if it is no failure."""
    if qr_status is None:
        return None if code_or_rule == CARD_IS_GOOD else code_or_rule or NO_REPLY
    return STUCK if qr_status == "pending" else BY_RULE + code_or_rule if code_or_rule else DECLINED


def records_begin(channel: Channel) -> datetime | None:
    """Approved card payments are purged sooner than failed ones; before this, every payment would seem to fail."""
    model, column = (ApprovedPayment, "created_at") if channel == "card" else (QrPayment, "inserted_at")
    first: datetime | None = model.unscoped.order_by(column).values_list(column, flat=True).first()
    return first


class PaymentFilter(Cohort, Window):
    """The payments of a window; of the whole estate, unless a merchant, terminal or cohort is named."""

    mid: str | None = None
    tid: str | None = None

    def subject_tids(self) -> set[str] | None:
        """None if no terminal or attribute narrows the payments."""
        cohort = Cohort(**self.model_dump(include=set(Cohort.model_fields) - {"mid"})).terminal_filter()
        if not cohort:
            return {self.tid} if self.tid else None
        chains = identity.switch_chains(Terminal.objects.filter(cohort).values_list("serial_number", flat=True))
        tids = {tid for chain in chains.values() if len(chain.pos_terminal_ids) == 1 for tid in chain.tids}
        return tids & {self.tid} if self.tid else tids

    def attempts(self, channel: Channel) -> Attempts:
        """At any time."""
        attempts, tids = attempts_by(channel), self.subject_tids()
        if self.mid:
            attempts = attempts.where(
                Q(**{attempts.mid: self.mid}), mid={self.mid, *identity.existing_mids([self.mid])}
            )
        return attempts if tids is None else attempts.where(Q(**{f"{attempts.tid}__in": sorted(tids)}), tid=tids)


class CardFilter(PaymentFilter):
    bin: str | None = Field(default=None, pattern=r"^\d{6}$", description="a card number's first six digits")
    response_code: str | None = Field(default=None, description="count only this code as a failure")
