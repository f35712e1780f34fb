"""Every attempt to pay, by card or QR, with what it was and how it ended."""

from collections.abc import Collection, Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from apps.core import clock
from apps.estate.facts.money.currency import currency_of, settlement_currency
from apps.estate.facts.money.reading import ONE_DAY, amount_of, columns, each_day, made_on, require, visible
from apps.estate.facts.payments.attempts import WALLET_IS_POLLED_FOR
from apps.estate.facts.tracing import findings as found
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.amounts import due_cents, is_undone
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
    day: date
    channel: Literal["card", "qr"]
    mid: str | None
    tid: str | None
    rrn: str | None
    auth_number: str | None
    amount: Decimal
    currency: str | None
    kind: str
    outcome: Outcome
    response_code: str | None
    last_four: str | None
    bin: str | None
    core_id: int | None
    sale: Decimal  # what counts towards sales, in `currency`


def payments_between(first: date, last: date) -> Iterator[Attempt]:
    """A payment that the switch has purged comes from the core. Raises SourceUnavailable if a table is unsound."""
    reader, mids = Reader(), visible()
    since = between("at", clock.at(first - ONE_DAY), clock.now() + 366 * ONE_DAY)
    undone = {rrn for (rrn,) in columns(reader, tables.REVERSALS, "rrn", since)}
    for day in each_day(first, min(last, clock.today())):
        yield from _attempts(reader, made_on(day, day, mids), undone)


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
    outcome, due = _outcome(payment, first.at), due_cents(payment)
    # A foreign sale is given as it is settled, once the core has converted it.
    is_converted = due is not None and currency_of(first.currency) != settlement_currency()
    cents = (due if is_converted else first.cents) or 0
    sale = (cents if due is None else due) if outcome == "approved" and kind is Kind.SALE else 0
    card = first.card or ""
    yield Attempt(
        at=first.at,
        day=payment.day,
        channel="card" if first.channel == CARD else "qr",
        mid=first.mid,
        tid=first.tid,
        rrn=first.rrn,
        auth_number=first.auth_number,
        amount=amount_of(cents),
        currency=settlement_currency() if is_converted else currency_of(first.currency),
        kind=kind.value,
        outcome=outcome,
        response_code=first.response,
        last_four=first.last_four,
        bin=card[:6] if card[:6].isdigit() else None,
        core_id=payment.cores[0].id if payment.cores else None,
        sale=amount_of(sale),
    )


def _outcome(payment: Payment, at: datetime) -> Outcome:
    if payment.declined:
        return REFUSALS[refusal_of(payment)]
    if is_undone(payment, payment.cores[0].status if payment.cores else None):
        return "reversed"
    if payment.origin and payment.first.status == "pending":
        return "stuck" if clock.now() - at > WALLET_IS_POLLED_FOR else "pending"
    return "approved"
