"""A trail's figures in words, worked out only when a sentence asks for them."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from apps.core import wording
from apps.estate.dialect.currency import decimals
from apps.estate.facts.money.currency import currency_of, priced
from apps.estate.facts.risk import CONFIRMED
from apps.estate.facts.settlement.dumps import is_parsed
from apps.estate.facts.tracing import kinds
from apps.estate.facts.tracing.amounts import reversed_cents
from apps.estate.facts.tracing.findings import Hop, HopFinding
from apps.estate.facts.tracing.hops import cents_before
from apps.estate.facts.tracing.payments import Payment
from apps.estate.facts.tracing.payouts import Settling
from apps.estate.facts.tracing.rows import CARD
from apps.estate.facts.tracing.trails import Trail


def told(finding: HopFinding, trail: Settling | None) -> str:
    return finding.sentence.format(it=Facts(trail)) if trail else finding.sentence


def as_amount(cents: int | None) -> Decimal | None:
    return None if cents is None else Decimal(cents).scaleb(-decimals())


def money(cents: int | None, made_in: str | None = None) -> str:
    """In the settlement currency, unless the switch's code for another is given."""
    amount = as_amount(cents)
    return "an unknown amount" if amount is None else priced(amount, currency_of(made_in))


def as_made(payment: Payment) -> str:
    return money(payment.first.cents, payment.first.currency)


def _on_the_way(trail: Trail, cents: int | None) -> str:
    """A foreign sale keeps its figure until some hop converts it."""
    return as_made(trail.payment) if cents == trail.payment.first.cents else money(cents)


def _day(value: date | None) -> str:
    return wording.day(value) if value else "an unknown day"


def _moment(value: datetime | None) -> str:
    return wording.moment(value) if value else "an unknown time"


def _at(value: datetime | None) -> str:
    return f" at {wording.moment(value)}" if value else ""


class Facts:
    def __init__(self, trail: Settling) -> None:
        self._trail = trail

    def __getattr__(self, name: str) -> object:
        return FACTS[name](self._trail)


def _refusal(trail: Trail) -> str:
    first = trail.payment.first
    if not first.response:
        return ""
    return f", with response code {first.response}" if first.channel == CARD else f", by the rule {first.response}"


def _reversed_when(trail: Trail) -> str:
    times = [row.at for row in trail.payment.reversals if row.status == "COMPLETED"]
    return _at(times[0]) if times else ", as its core transaction records"


def _reversal_fate(trail: Trail) -> str:
    reversals = trail.payment.reversals
    return f"its reversal has the status {reversals[-1].status}" if reversals else "no reversal of it is recorded"


def _dump_fate(trail: Trail) -> str:
    if trail.dump_file is None:
        return "has not arrived"
    if is_parsed(trail.dump_file):
        return "was cut short"
    return "could not be parsed" if trail.dump_file.status == "failed" else "has not been parsed"


def _hold(trail: Trail) -> str:
    if not (hits := trail.holding_hits):
        released = ", though its hits were released" if trail.hits else ""
        return f"the core transaction is flagged{released}"
    hit = hits[-1]
    named = f"hit {hit.id}" + (f" of rule {hit.rule_id}" if hit.rule_id is not None else "")
    if hit.status.lower() == CONFIRMED.lower():
        return f"{named} was confirmed as fraud{_at(hit.decided_at)}"
    return f"{named}, raised at {_moment(hit.at)}, awaits a decision"


def _case(trail: Trail) -> str:
    case = trail.open_cases[-1]
    kind = f" ({case.kind.replace('_', ' ')})" if case.kind else ""
    due = f", due for resolution by {wording.moment(case.due_at)}" if case.due_at else ""
    return f"exception {case.id}{kind} is {'on hold' if case.status == 'hold' else case.status}{due}"


def _failure(trail: Trail) -> str:
    last = trail.payouts.attempts[-1]
    fate = "failed" if last.status == "failed" else f"was in batch {last.batch_id}, which the bank rejected"
    return f"Payout item {last.id} {fate}" + (f' ("{last.failure}")' if last.failure else "")


def _confirmation(trail: Trail) -> str:
    batch, reference = trail.payouts.batch, trail.payouts.standing[-1].transfer_ref
    return _at(batch and batch.confirmed_at) + (f", with transfer reference {reference}" if reference else "")


def _after_fees(trail: Trail) -> str:
    return f" ({money(trail.item.net_cents)} after fees)" if trail.item and trail.item.net_cents is not None else ""


FACTS: dict[str, Callable[[Any], object]] = {
    "switch": lambda trail: "The switch" if trail.payment.first.channel == CARD else "The Cloud Layer",
    "channel": lambda trail: "switch" if trail.payment.first.channel == CARD else "QR",
    "amount": lambda trail: as_made(trail.payment),
    "kind": lambda trail: kinds.NAMES[trail.payment.kind],
    "undone": lambda trail: money(reversed_cents(trail.payment), trail.payment.first.currency),
    "left": lambda trail: money(
        trail.payment.first.cents - reversed_cents(trail.payment), trail.payment.first.currency
    ),
    "reversal_fate": _reversal_fate,
    "voided_when": lambda trail: _at(trail.payment.voids[0].at),
    "day": lambda trail: _day(trail.payment.day),
    "time": lambda trail: _moment(trail.payment.first.at),
    "when": lambda trail: _at(trail.payment.first.at),
    "refusal": _refusal,
    "reversed_when": _reversed_when,
    "dump_day": lambda trail: _day(trail.dump and trail.dump.settlement_date),
    "dump_amount": lambda trail: _on_the_way(trail, trail.dump.cents if trail.dump else None),
    "dump_due": lambda trail: _moment(trail.dump_due),
    "dump_fate": _dump_fate,
    "core_id": lambda trail: trail.core_id,
    "core_amount": lambda trail: money(trail.core.cents if trail.core else None),
    "before_core": lambda trail: _on_the_way(trail, cents_before(trail, Hop.CORE)),
    "mis_day": lambda trail: _day(trail.mis_day),
    "mis_amount": lambda trail: money(trail.item.cents if trail.item else None),
    "mis_due": lambda trail: _moment(trail.mis_due),
    "before_mis": lambda trail: money(cents_before(trail, Hop.MIS)),
    "after_fees": _after_fees,
    "hold": _hold,
    "case": _case,
    "net": lambda trail: money(trail.payouts.net_cents),
    "sent": lambda trail: money(trail.payouts.sent_cents),
    "payout_id": lambda trail: wording.listed(str(payout.id) for payout in trail.payouts.standing),
    "failure": _failure,
    "batch_id": lambda trail: trail.payouts.batch and trail.payouts.batch.id,
    "transmitted": lambda trail: _moment(trail.payouts.batch and trail.payouts.batch.transmitted_at),
    "confirmation": _confirmation,
    "bank_due": lambda trail: _moment(trail.bank_due),
}
