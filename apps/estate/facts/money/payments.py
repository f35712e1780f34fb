"""Every attempt to pay, by card or QR, with what it was and how it ended."""

from collections.abc import Collection, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from apps.core import clock
from apps.estate.facts.money.currency import currency_of
from apps.estate.facts.money.reading import amount_of, require, visible
from apps.estate.facts.payments.attempts import stuck_before
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.amounts import is_undone, reversed_cents
from apps.estate.facts.tracing.gathering import gather_around
from apps.estate.facts.tracing.hops import refusal_of
from apps.estate.facts.tracing.kinds import Kind
from apps.estate.facts.tracing.payments import Payment, assemble
from apps.estate.facts.tracing.reader import Condition, Reader, among, between, joined
from apps.estate.facts.tracing.rows import CARD, Seen, Sighting

Outcome = Literal["approved", "declined", "reversed", "stuck", "pending", "unknown"]
REFUSALS: dict[object, Outcome] = {found.DECLINED: "declined", found.REVERSED: "reversed", found.UNANSWERED: "unknown"}
ATTEMPTED_AT = (tables.APPROVED, tables.FAILED, tables.CLOUD)


class Attempt(NamedTuple):
    at: datetime
    channel: Literal["card", "qr"]
    tid: str | None
    rrn: str | None
    amount: Decimal
    currency: str | None
    kind: str
    outcome: Outcome
    response_code: str | None
    last_four: str | None
    core_id: int | None
    sale: Decimal  # what counts towards sales: as it was made, in `currency`, less what was reversed


def latest_payments(tids: Collection[str], most: int, mid: str | None = None) -> list[Attempt]:
    """On some terminals, newest first, however long ago."""
    reader, mids = Reader(), visible(mid)
    own = [among("tid", tids), *([] if mids is None else [among("mid", mids)])]
    until_now = joined("AND", [*own, between("at", clock.at(date(1971, 1, 1)), clock.now())])
    require(reader, tables.CORE, having=["at"])
    rows = [
        row
        for source in (*ATTEMPTED_AT, tables.CORE)
        for row in reader.where(source, until_now, f"ORDER BY {{at}} DESC LIMIT {most}")
    ]
    # Each approved payment is in two tables, so twice as many rows reach at least as far back as is needed.
    times = sorted((row.at for row in rows if row.at), reverse=True)[: 2 * most]
    if not times:
        return []
    recent = joined("AND", [*own, between("at", times[-1], clock.now())])
    attempts = _attempts(
        reader, recent, {row.rrn for row in reader.having(tables.REVERSALS, "rrn", {row.rrn for row in rows} - {None})}
    )
    return sorted(attempts, key=lambda attempt: attempt.at, reverse=True)[:most]


def _attempts(reader: Reader, made: Condition, undone: Collection[str | None]) -> Iterator[Attempt]:
    require(reader, tables.CORE, having=["at"])
    origins = [row for source in ATTEMPTED_AT for row in reader.where(source, made)]
    cores = reader.where(tables.CORE, made)
    require(reader, *ATTEMPTED_AT, tables.CORE, tables.REVERSALS)
    # Only rows that bear on one another are put together as a trace does it.
    tangled = {*undone, *(row.rrn for row in origins if row.kind == Kind.VOID)} - {None}
    whole = _assembled(reader, [row for row in (*origins, *cores) if row.rrn in tangled])
    copies = {(core.channel, core.link or core.rrn, core.tid): core for core in cores}
    for row in origins:
        payment = Payment(row)
        if row.seen is not Seen.FAILED:
            core = copies.pop((row.channel, row.id, row.tid), None) or copies.pop((row.channel, row.rrn, row.tid), None)
            if core:
                payment.add(core)
        yield from _attempt(whole.get(row, payment))
    alone = list(copies.values())
    elsewhere = _links_with_a_row(reader, alone)  # made just before midnight, and counted on that day
    for core in alone:
        if (core.channel, core.link, core.tid) not in elsewhere:
            yield from _attempt(whole.get(core) or Payment(core))


def _assembled(reader: Reader, rows: list[Sighting]) -> dict[Sighting, Payment]:
    sources = {
        Seen.APPROVED: tables.APPROVED,
        Seen.FAILED: tables.FAILED,
        Seen.CLOUD: tables.CLOUD,
        Seen.CORE: tables.CORE,
    }
    ids = {source: [row.id for row in rows if row.seen is seen] for seen, source in sources.items()}
    return {payment.first: payment for payment in assemble(gather_around(reader, ids))} if rows else {}


def _links_with_a_row(reader: Reader, cores: list[Sighting]) -> set[tuple[str, int | None, str | None]]:
    return {
        (channel, row.id, row.tid)
        for channel, source in tables.ORIGINS.items()
        for row in reader.having(source, "id", {core.link for core in cores if core.channel == channel} - {None})
    }


def _attempt(payment: Payment) -> Iterator[Attempt]:
    first, kind = payment.first, payment.kind
    if first.at is None or payment.day is None:
        return
    outcome, cents = _outcome(payment, first.at), first.cents or 0
    kept = cents - (reversed_cents(payment) or 0) if outcome == "approved" and kind is Kind.SALE else 0
    yield Attempt(
        at=first.at,
        channel="card" if first.channel == CARD else "qr",
        tid=first.tid,
        rrn=first.rrn,
        amount=amount_of(cents),
        currency=currency_of(first.currency),
        kind=kind.value,
        outcome=outcome,
        response_code=first.response,
        last_four=first.last_four,
        core_id=payment.cores[0].id if payment.cores else None,
        sale=amount_of(kept),
    )


def _outcome(payment: Payment, at: datetime) -> Outcome:
    if payment.declined:
        return REFUSALS[refusal_of(payment)]
    if is_undone(payment, payment.cores[0].status if payment.cores else None):
        return "reversed"
    if payment.origin and payment.first.status == "pending":
        return "stuck" if at <= stuck_before() else "pending"
    return "approved"
