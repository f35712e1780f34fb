"""Sorts rows from every table into payments. An RRN recurs, so it alone never makes two rows one payment."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta

from apps.core import clock
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.kinds import Kind, is_decline, seems_a_check, stated_kind
from apps.estate.facts.tracing.rows import Seen, Sighting, Source

ONE_VISIT = timedelta(hours=1)  # a retry or a copy may fall just past midnight
MOST_NAMESAKES = 50  # beyond this an RRN is a filler, which ties nothing together
UNPROVEN_DUMP_LAG = 3  # days within which a dump's row is taken on its RRN and TID alone


def day_of(row: Sighting) -> date | None:
    return clock.local(row.at).date() if row.at else row.settlement_date


class Payment:
    """`first` is its earliest hop that still has a row: the switch, else the core, else the dump."""

    __slots__ = (
        "cores",
        "day",
        "declined",
        "declines",
        "dumps",
        "first",
        "namesakes",
        "repeats",
        "reversals",
        "stated_kind",
    )

    def __init__(self, first: Sighting) -> None:
        self.first, self.day, self.declined = first, day_of(first), is_decline(first)
        self.cores: tuple[Sighting, ...] = (first,) if first.seen is Seen.CORE else ()
        self.dumps: tuple[Sighting, ...] = (first,) if first.seen is Seen.DUMP else ()
        self.reversals: tuple[Sighting, ...] = (first,) if first.seen is Seen.REVERSAL else ()
        self.declines: tuple[Sighting, ...] = ()  # earlier attempts
        self.repeats: tuple[Sighting, ...] = ()  # the switch's own duplicates of `first`
        self.namesakes: tuple[Payment, ...] = ()  # others with its RRN on its terminal, such as its refund
        self.stated_kind = stated_kind(first)  # by the first of its rows that says

    def add(self, row: Sighting) -> None:
        """Its row in the core, or in a dump."""
        if row.seen is Seen.CORE:
            self.cores += (row,)
        else:
            self.dumps += (row,)
        self.stated_kind = self.stated_kind or stated_kind(row)

    @property
    def is_kind_stated(self) -> bool:
        return self.stated_kind is not None

    @property
    def kind(self) -> Kind:
        """A sale, unless a row says otherwise, or it has no amount to settle."""
        is_check = seems_a_check(self.first) and not any(row.cents for row in (*self.cores, *self.dumps))
        stated = self.stated_kind
        return Kind.VERIFICATION if is_check and stated in (None, Kind.SALE) else stated or Kind.SALE

    @property
    def voids(self) -> list[Sighting]:
        """Approved voids of it. An RRN recurs, so one from another day must also have its amount."""
        others = (one.first for one in self.namesakes if one.kind is Kind.VOID and not one.declined)
        later = [row for row in others if not (row.at and self.first.at and row.at < self.first.at)]
        own = [row for row in later if self.is_near(row) or row.cents == self.first.cents]
        return own if own and self.kind is not Kind.VOID else []

    @property
    def origin(self) -> Sighting | None:
        return None if self.first.seen in (Seen.CORE, Seen.DUMP, Seen.REVERSAL) else self.first

    @property
    def rows(self) -> tuple[Sighting, ...]:
        return self.first, *self.cores, *self.dumps, *self.declines

    def known(self, field: str) -> str | None:
        """An identifier, from the first of its own rows that has it."""
        return next(filter(None, (getattr(row, field) for row in (self.first, *self.cores, *self.dumps))), None)

    def is_near(self, row: Sighting) -> bool:
        if self.first.at and row.at and abs(self.first.at - row.at) <= ONE_VISIT:
            return True
        day = day_of(row)
        return day is None or self.day is None or day == self.day


def assemble(found: Mapping[Source[Sighting], Iterable[Sighting]]) -> list[Payment]:
    sorter = _Sorter()
    for row in (*found[tables.APPROVED], *found[tables.CLOUD], *found[tables.FAILED]):
        sorter.add_origin(row)
    for row in found[tables.CORE]:
        sorter.add_core(row)
    for row in (*found[tables.CARD_DUMP], *found[tables.QR_DUMP]):
        sorter.add_dump(row)
    for row in found[tables.REVERSALS]:
        sorter.add_reversal(row)
    payments = _with_retries_merged(sorter.payments)
    _introduce_namesakes(payments)
    return payments


def _introduce_namesakes(payments: list[Payment]) -> None:
    alike: dict[tuple[str, str | None], list[Payment]] = defaultdict(list)
    for payment in payments:
        if payment.first.rrn:
            alike[payment.first.rrn, payment.first.tid].append(payment)
    for group in alike.values():
        for payment in group if 1 < len(group) <= MOST_NAMESAKES else ():
            payment.namesakes = tuple(one for one in group if one is not payment)


def in_order(payments: Iterable[Payment]) -> list[Payment]:
    return sorted(payments, key=_order)


def _agreement(one: str | None, other: str | None) -> int:
    return 0 if one is None or other is None else 1 if one == other else -1


def _likeness(payment: Payment, row: Sighting) -> int:
    """Above zero if auth code and STAN say that the two are one, below if they say not."""
    return sum(_agreement(payment.known(field), getattr(row, field)) for field in ("auth_number", "stan"))


class _Sorter:
    def __init__(self) -> None:
        self.payments: list[Payment] = []
        self._by_origin: dict[tuple[str, int | None, str | None], Payment] = {}
        self._by_core: dict[tuple[int | None, str | None], Payment] = {}
        self._by_rrn: dict[str | None, list[Payment]] = {}
        self._by_auth: dict[tuple[str | None, str | None], list[Payment]] = {}

    def add_origin(self, row: Sighting) -> None:
        twins = (one for one in self._by_rrn.get(row.rrn, ()) if _repeats(one, row))
        if payment := row.rrn in self._by_rrn and next(twins, None):
            payment.repeats += (row,)
        else:
            payment = self._begin(row)
        if row.seen is not Seen.FAILED:
            self._by_origin[row.channel, row.id, row.tid] = payment

    def add_core(self, row: Sighting) -> None:
        payment = self._by_origin.get((row.channel, row.link, row.tid))
        if payment is None or _agreement(payment.first.rrn, row.rrn) < 0 > _likeness(payment, row):
            possible = [one for one in self._namesakes(row) if one.first.seen is not Seen.FAILED and one.is_near(row)]
            payment = max(possible, key=lambda one: (not one.declined, _likeness(one, row)), default=None)
        if payment:
            payment.add(row)
        self._by_core[row.id, row.tid] = payment or self._begin(row)

    def add_dump(self, row: Sighting) -> None:
        payment = self._by_core.get((row.link, row.tid or None)) or self._presented(row)
        if payment:
            payment.add(row)
            payment.day = payment.day or row.settlement_date
        else:
            self._begin(row)

    def add_reversal(self, row: Sighting) -> None:
        """It undoes the attempt with its STAN, or else the last sale before it on that terminal."""
        if row.rrn not in self._by_rrn:
            self._begin(row)
        elif possible := [one for one in self._by_rrn[row.rrn] if _could_undo(row, one)]:
            undone = max(
                possible, key=lambda one: (_agreement(one.first.stan, row.stan), one.kind is Kind.SALE, _order(one))
            )
            undone.reversals += (row,)

    def _begin(self, row: Sighting) -> Payment:
        payment = Payment(row)
        self.payments.append(payment)
        if row.rrn:
            self._by_rrn.setdefault(row.rrn, []).append(payment)
        if row.auth_number:
            self._by_auth.setdefault((row.tid, row.auth_number), []).append(payment)
        return payment

    def _namesakes(self, row: Sighting) -> list[Payment]:
        """Those that share its RRN, or its auth code where one of the two has no RRN, and do not contradict it."""
        by_auth = self._by_auth.get((row.tid, row.auth_number), ())
        return [
            one
            for one in (*self._by_rrn.get(row.rrn, ()), *(one for one in by_auth if not (row.rrn and one.first.rrn)))
            if one.first.channel == row.channel and _agreement(one.first.tid, row.tid) >= 0 <= _likeness(one, row)
            if _agreement(stated_kind(one.first), stated_kind(row)) >= 0
        ]

    def _presented(self, row: Sighting) -> Payment | None:
        """The payment that an unmatched dump row presents, perhaps days late."""
        ranked = []
        for one in self._namesakes(row):
            lag = (row.settlement_date - one.day).days if row.settlement_date and one.day else 0
            likeness = _likeness(one, row)
            in_time = lag >= -1 if likeness else 0 <= lag <= UNPROVEN_DUMP_LAG
            if in_time and (is_decline(row) or one.first.seen is not Seen.FAILED):
                is_same_sum = one.first.cents == row.cents
                ranked.append(((one.declined == is_decline(row), likeness, lag >= 0, -abs(lag), is_same_sum), one))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _repeats(payment: Payment, row: Sighting) -> bool:
    fields = ("seen", "tid", "auth_number", "stan", "invoice_number", "cents", "status", "kind")
    return all(getattr(payment.first, field) == getattr(row, field) for field in fields) and payment.is_near(row)


def _order(payment: Payment) -> tuple[date, float, bool, int]:
    """In time. Within one second a decline comes before an approval."""
    first = payment.first
    return payment.day or date.min, first.at.timestamp() if first.at else 0, not payment.declined, first.id


def _could_undo(reversal: Sighting, payment: Payment) -> bool:
    first = payment.first
    if first.tid != reversal.tid or first.channel != reversal.channel:
        return False
    if payment.is_near(reversal) and _agreement(first.stan, reversal.stan) > 0:
        return True
    if first.at and reversal.at:
        follows = first.at <= reversal.at
    else:
        follows = (payment.day or date.min) <= (day_of(reversal) or date.max)
    return follows and (payment.is_near(reversal) or first.stan == reversal.stan or first.cents == reversal.cents)


def _with_retries_merged(payments: list[Payment]) -> list[Payment]:
    """A decline is part of the payment that followed it under the same invoice or RRN."""
    terminals = {payment.first.tid for payment in payments if payment.declined}
    sales: dict[tuple[str | None, ...], list[Payment]] = defaultdict(list)
    for payment in payments:
        if payment.first.tid in terminals:
            for sale in _sales_of(payment.first):
                sales[sale].append(payment)
    merged = set()
    for decline in in_order(payment for payment in payments if payment.declined):
        others = (one for sale in _sales_of(decline.first) for one in sales[sale] if one not in merged)
        if retries := [one for one in others if one is not decline and _retries(one, decline)]:
            retry = min(retries, key=_order)
            retry.declines = (*retry.declines, *decline.declines, decline.first)
            merged.add(decline)
    return [payment for payment in payments if payment not in merged]


def _sales_of(row: Sighting) -> list[tuple[str | None, ...]]:
    return [(row.tid, field, getattr(row, field)) for field in ("invoice_number", "rrn") if getattr(row, field)]


def _retries(later: Payment, decline: Payment) -> bool:
    one, other = later.first, decline.first
    if _agreement(later.stated_kind, decline.stated_kind) < 0:
        return False
    sent_twice = not later.declined and (one.rrn, one.stan) == (other.rrn, other.stan) and one.stan is not None
    return later.is_near(other) and (one.at is None or sent_twice or _order(later) > _order(decline))
