"""What is said of a trace beyond its hops: its question back, its caveats, its oddities and its times."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from apps.core import wording
from apps.estate.facts.tracing.amounts import tip_cents
from apps.estate.facts.tracing.figures import as_made, money, told
from apps.estate.facts.tracing.keys import LABELS
from apps.estate.facts.tracing.kinds import NAMES, Kind, is_unanswered
from apps.estate.facts.tracing.payments import Payment, in_order
from apps.estate.facts.tracing.rows import CARD
from apps.estate.facts.tracing.tracer import Trace
from apps.estate.facts.tracing.trails import Trail

NAMED_IN_A_MESSAGE = 3


def message(trace: Trace) -> str:
    """The whole answer in a line."""
    if trace.verdict is None:
        payments = trace.match.payments
        return f"{len(payments):,} payments fit: {_some_of(payments)}. Add {_what_tells_apart(payments)} to choose one."
    deciding = told(trace.verdict.deciding, trace.trail)
    return " ".join([deciding, *caveats(trace)])


def caveats(trace: Trace) -> list[str]:
    """Signs that another payment may have been meant."""
    if trace.match.near_misses:
        return [f"The nearest is {_some_of(trace.match.near_misses)}."]
    if trace.match.contradicted and trace.trail:
        given = wording.listed(LABELS[field] for field in trace.match.contradicted)
        verb = "does" if len(trace.match.contradicted) == 1 else "do"
        return [f"The {given} given {verb} not fit the only payment found, {described(trace.trail.payment)}."]
    return []


def described(payment: Payment) -> str:
    first = payment.first
    when = f" at {wording.moment(first.at)}" if first.at else f" on {wording.day(payment.day)}" if payment.day else ""
    sort = [NAMES[payment.kind]] if payment.stated_kind not in (None, Kind.SALE) else []
    sort += [_refused(payment)] if payment.declined else []
    aside = f" ({', '.join(sort)})" if sort else ""
    return f"{as_made(payment)} on TID {payment.known('tid')}{when}{aside}"


def _refused(payment: Payment) -> str:
    return "not answered in time" if is_unanswered(payment.first) else "declined"


def _some_of(payments: Sequence[Payment]) -> str:
    more = [f"{len(payments) - NAMED_IN_A_MESSAGE:,} more"] if len(payments) > NAMED_IN_A_MESSAGE else []
    return "; ".join([*map(described, in_order(payments)[:NAMED_IN_A_MESSAGE]), *more])


def _what_tells_apart(payments: Sequence[Payment]) -> str:
    values: dict[str, set[object]] = {
        "the TID": {payment.known("tid") for payment in payments},
        "the date": {payment.day for payment in payments},
        "the amount": {payment.first.cents for payment in payments},
        "the RRN": {payment.known("rrn") for payment in payments},
    }
    return wording.listed([name for name, seen in values.items() if len(seen) == len(payments)], "or") or "the STAN"


def remarks(trail: Trail) -> Iterator[str]:
    """What is odd about a payment without being its cause."""
    payment = trail.payment
    if payment.declines:
        yield f"It followed {wording.count(len(payment.declines), 'declined attempt')} at the same sale."
    if tip := tip_cents(payment):
        yield f"A tip of {money(tip, payment.first.currency)} is recorded with it."
    for other in payment.namesakes:
        if other.is_kind_stated and other.kind is not payment.kind:
            yield f"Under the same RRN there is a {NAMES[other.kind]}: {described(other)}."
    for reversal in payment.reversals:
        if reversal.status != "COMPLETED":
            yield f"A reversal has the status {reversal.status}; only a completed one undoes a payment."
    if trail.dump and trail.dump.settlement_date and payment.day and trail.dump.settlement_date > payment.day:
        yield f"It was presented late, in the dump for {wording.day(trail.dump.settlement_date)}."
    copies = {"switch": len(payment.repeats) + 1, "dump": len(payment.dumps), "core": len(payment.cores)}
    yield from (f"The {table} has it {number} times." for table, number in copies.items() if number > 1)
    yield from (f"Risk hit {hit.id} was released." for hit in trail.hits if hit.status.lower() == "released")
    for case in trail.cases:
        kind = f" ({case.kind.replace('_', ' ')})" if case.kind else ""
        yield f"It has reconciliation exception {case.id}{kind}, whose status is {case.status}."
    if trail.payouts.standing and (failed := [one for one in trail.payouts.attempts if one.status == "failed"]):
        yield f"Payout item {failed[-1].id} failed, and item {trail.payouts.standing[-1].id} took its place."


def cleared(trail: Trail) -> str | None:
    """For a payment that is in no MIS, what once kept it out."""
    if trail.item or trail.is_held or trail.open_cases:
        return None
    was = ["its risk hold was released"] if trail.hits else []
    was += ["its exception was resolved"] if any(case.status == "resolved" for case in trail.cases) else []
    return wording.listed(was) or None


def events(trail: Trail) -> list[tuple[datetime, str]]:
    payment, batch, mis = trail.payment, trail.payouts.batch, trail.mis
    made = _refused(payment) if payment.declined else "approved" if payment.first.channel == CARD else "started"
    happened = [
        *((row.at, "An attempt was declined.") for row in payment.declines),
        (payment.first.at, f"The payment was {made}."),
        *((row.at, f"A reversal was recorded, as {row.status}.") for row in payment.reversals),
        (trail.dump_file and trail.dump_file.parsed_at, "That day's dump was parsed."),
        *((hit.at, f"Risk hit {hit.id} was raised.") for hit in trail.hits),
        *((hit.decided_at, f"Risk hit {hit.id} was {hit.status.lower()}.") for hit in trail.hits),
        *((case.at, f"Exception {case.id} was opened.") for case in trail.cases),
        *((case.resolved_at, f"Exception {case.id} was resolved.") for case in trail.cases),
        (mis and mis.generated_at, f"The MIS was generated {'with' if trail.item else 'without'} it."),
        (mis.approved_at if mis and trail.item else None, "The MIS was approved."),
        (batch and batch.transmitted_at, "The payout batch was sent to the bank."),
        (batch.confirmed_at if batch and trail.payouts.standing else None, "The bank confirmed the batch."),
    ]
    return sorted(((at, text) for at, text in happened if at), key=lambda event: event[0])
