"""The amounts that one payment may rightly have on its way: with a tip, less a reversal, or in another currency."""

from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.tracing.kinds import COMPLETED, Kind
from apps.estate.facts.tracing.payments import Payment


def is_foreign(payment: Payment) -> bool:
    code = payment.first.currency
    return code is not None and currency_of(code) != settlement_currency()


def reversed_cents(payment: Payment) -> int | None:
    """What completed reversals undid. None if they undid it all; a repeat of one reversal counts once."""
    done = {(row.stan, row.cents) for row in payment.reversals if row.status == COMPLETED}
    if not done:
        return 0
    parts = [abs(cents or 0) for _, cents in done]
    return sum(parts) if all(parts) and sum(parts) < abs(payment.first.cents or 0) else None


def is_undone(payment: Payment, core_status: str | None) -> bool:
    """Reversed in full, or voided. The core's word counts only where the switch records no reversal."""
    if payment.voids:
        return True
    return reversed_cents(payment) is None if payment.reversals else core_status == "reversed"


def tip_cents(payment: Payment) -> int:
    return next((row.tip for row in (payment.first, *payment.dumps, *payment.cores) if row.tip), 0)


def _with_tip(payment: Payment) -> int:
    """A table's amount may hold the tip or leave it out. It is added only where a later amount shows that it was."""
    approved = payment.first.cents or 0
    total = approved + tip_cents(payment)
    rows = (*payment.dumps, *payment.cores)
    return total if any(row.cents in (total, total - (reversed_cents(payment) or 0)) for row in rows) else approved


def due_cents(payment: Payment) -> int | None:
    """What should be settled, before fees. For a foreign sale it is known once a later hop has converted it."""
    approved = payment.first.cents
    if approved is None:
        return None
    if is_foreign(payment):
        later = [row.cents for row in (*payment.cores, *payment.dumps) if row.cents is not None]
        return next((cents for cents in later if cents != approved), approved if payment.cores else None)
    return _with_tip(payment) - (reversed_cents(payment) or 0)


def is_explained(payment: Payment, before: int, here: int, *, is_final: bool) -> bool:
    """Whether two amounts that differ are both right. `is_final` is the MIS, which must not settle less than is due."""
    approved = payment.first.cents
    if approved is None:
        return False
    if payment.kind is Kind.REFUND and abs(before) == abs(here):
        return True
    if is_foreign(payment):
        return approved in (before, here) and not (is_final and here == approved)
    tip, undone = tip_cents(payment), reversed_cents(payment) or 0
    right = {approved, approved + tip, approved - undone, approved + tip - undone}
    right |= {approved - tip for row in (*payment.dumps, *payment.cores) if row.tip and row.cents == approved - tip}
    return before in right and here in right and not (is_final and here < (due_cents(payment) or 0))
