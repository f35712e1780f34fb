"""Where the rows allow another reading than the one that a trace gives, so that it must not be sure."""

from collections.abc import Iterator

from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing.amounts import due_cents, is_foreign, reversed_cents
from apps.estate.facts.tracing.figures import money
from apps.estate.facts.tracing.findings import Cause
from apps.estate.facts.tracing.hops import cents_before
from apps.estate.facts.tracing.keys import ONLY_AT_THE_SWITCH
from apps.estate.facts.tracing.kinds import APPROVALS, APPROVED_IN_PART, Kind, code_of, is_unanswered
from apps.estate.facts.tracing.payments import Payment, in_order
from apps.estate.facts.tracing.tracer import Trace
from apps.estate.facts.tracing.trails import Trail
from apps.estate.facts.tracing.verdicts import Verdict

LARGEST_TIP = 0.3  # of the sale
NO_TYPE = "The estate's mapping names no column for a payment's type."
NEVER_SETTLED = (Cause.NOT_IN_DUMP, Cause.NOT_SYNCED, Cause.NOT_IN_MIS)


def doubts(trace: Trace) -> list[str]:
    if trace.verdict is None:
        first, *later = in_order(trace.match.payments)
        if all(_may_undo(one, first) for one in later):
            return [f"They share an RRN and a terminal, so a later one may be a refund of the first. {NO_TYPE}"]
        return []
    if trace.trail is None:
        needed_switch = trace.key.lead in ONLY_AT_THE_SWITCH
        return ["Only the switch keeps what was given, and it purges old rows."] if needed_switch else []
    guessed = trace.key.is_loose and not (trace.key.last_four and trace.key.cents is not None)
    found_by = ["No shop or terminal was given, so this may be another payment that looks alike."] if guessed else []
    return [*found_by, *of_payment(trace.trail, trace.verdict)]


def of_payment(trail: Trail, verdict: Verdict) -> Iterator[str]:
    payment = trail.payment
    if not payment.is_kind_stated:
        if payment.kind is Kind.VERIFICATION and verdict.cause is Cause.NOTHING_UNUSUAL:
            yield f"It is taken for a check of the card from its amount or its response code. {NO_TYPE}"
        elif verdict.cause in NEVER_SETTLED and any(not one.declined for one in payment.namesakes):
            yield f"It shares its RRN and terminal with another, so it may be a refund, a void or a hold. {NO_TYPE}"
    if verdict.deciding is found.DECLINED and code_of(payment.first) in APPROVALS:
        yield "The switch lists it as failed, though its response code is an approval."
    if any(map(is_unanswered, payment.declines)) and not payment.declined:
        yield "An earlier attempt at this sale timed out. Unless that was reversed, the card may be charged twice."
    yield from _of_amounts(trail, verdict)


def _of_amounts(trail: Trail, verdict: Verdict) -> Iterator[str]:
    payment, deciding = trail.payment, verdict.deciding
    if is_foreign(payment) and (due := due_cents(payment)) is not None:
        made_in, settled_in = currency_of(payment.first.currency), settlement_currency()
        if due == payment.first.cents:
            yield f"It was made in {made_in}, and has the same figure in {settled_in}: it may not have been converted."
        else:
            yield f"It was made in {made_in} and is settled in {settled_in}, at a rate that the estate does not record."
    elif (undone := reversed_cents(payment)) and trail.item and (trail.item.cents or 0) > (due_cents(payment) or 0):
        yield f"The MIS does not take off the {money(undone)} that was reversed."
    there = {found.DUMP_DIFFERS: trail.dump, found.CORE_DIFFERS: trail.core, found.MIS_DIFFERS: trail.item}
    if not ((row := there.get(deciding)) and row.cents and (before := cents_before(trail, deciding.hop))):
        return
    if 0 < row.cents - before <= LARGEST_TIP * before and all(one.tip is None for one in payment.rows):
        yield f"The {money(row.cents - before)} more may be a tip. The estate records no tip for this payment."
    elif row.cents < before and code_of(payment.first) in APPROVED_IN_PART:
        yield "Its response code approves a part of what was asked for, so the smaller amount may be right."


def _may_undo(later: Payment, first: Payment) -> bool:
    is_smaller = (later.first.cents or 0) <= (first.first.cents or 0)
    return later in first.namesakes and is_smaller and not (later.is_kind_stated or later.declined or first.declined)
