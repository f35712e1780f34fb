"""Sifts some days' payments as sets, so that only those with something to explain are traced one by one.

A payment is plain if its amount is the same at the switch and in the core, nothing reverses it, and it is either in an
MIS for that amount or waiting, with nothing against it, for a run that is not due. The rest go to the tracer, which
alone names causes. A large acquirer's day would fill the memory as objects, so rows are kept as arrays, and their
keys as hashes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain, pairwise, product
from typing import Any, NamedTuple

from apps.core import clock
from apps.estate import identity
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.money.reading import ONE_DAY, columns, made_on, require
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.kinds import APPROVALS, SALE_TYPES
from apps.estate.facts.tracing.reader import Condition, among, batches, between, joined
from apps.estate.facts.tracing.rows import CARD, QR, Sighting, Source
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.facts.tracing.trails import furthest_items

SALES = {None, *SALE_TYPES}
NONE = -(2**63)  # for an amount, an id or a key that a row lacks
PARTS_OF_A_LARGE_DAY = 8


class Cores(NamedTuple):
    id: Numbers
    day: Numbers  # as an ordinal
    is_card: Numbers
    origin: Numbers  # its channel, link and TID
    receipt: Numbers  # its channel, RRN and TID
    copy: Numbers  # the same for each copy of one row
    rrn: Numbers
    is_linked: Numbers
    cents: Numbers
    is_usual: Numbers
    is_held: Numbers


class Total(NamedTuple):
    """Of a day's payments in one MIS, or in none."""

    day: date
    mis_id: int | None
    cents: int
    listed_cents: int


class _Index:
    def __init__(self, keys: Numbers) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._keys = np.append(NONE, keys[self._order])

    def find(self, keys: Numbers) -> Numbers:
        """The place of the last row with each key, or -1."""
        after = self._keys.searchsorted(keys, "right") - 1
        return np.where((self._keys[after] == keys) & (keys != NONE), np.append(-1, self._order)[after], -1)


def _arrays(rows: Iterable[Sequence[Any]], width: int) -> Numbers:
    return np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, width).T


def _or_none(number: int | None) -> int:
    return NONE if number is None else number


def _receipt(channel: str, rrn: str | None, tid: str | None) -> int:
    return hash((channel, rrn, tid)) if rrn else NONE


class PlainPayments:
    def __init__(self, tracer: Tracer, first: date, last: date, mids: Collection[str] | None, is_large: bool) -> None:
        self._reader, self._calendar, self._mids = tracer.reader, tracer.calendar, mids
        self._first, self._last, self._parts = first, last, PARTS_OF_A_LARGE_DAY if is_large else 1
        self._rrns: list[str | None] = []
        self._tids: set[str | None] = set()
        self._cores = cores = Cores(*_arrays(self._read_cores(), len(Cores._fields)))
        self._by_id, self._by_receipt = _Index(cores.id), _Index(cores.receipt)
        self._mis_id, self._listed_cents = self._read_items()
        require(self._reader, tables.CORE, tables.MIS_ITEMS)
        self.to_trace: dict[Source[Sighting], set[int]] = defaultdict(set)
        # Whether each core's row was seen at the switch, and in the dump.
        self._at_origin, self._in_dump = np.zeros((2, len(cores.id)), bool)
        for channel in (CARD, QR):
            self._sift_origins(channel)
            self._sift_dump(channel)
        self._sift_cores()

    def totals(self, without: Collection[int]) -> Iterator[Total]:
        """Of all but some cores."""
        cores, left = self._cores, ~np.isin(self._cores.id, list(without))
        for day in np.unique(cores.day[left]).tolist():
            for mis_id in np.unique(self._mis_id[own := left & (cores.day == day)]).tolist():
                alike = own & (self._mis_id == mis_id)
                sums = (int(cents[alike & (cents != NONE)].sum()) for cents in (cores.cents, self._listed_cents))
                yield Total(date.fromordinal(day), None if mis_id == NONE else mis_id, *sums)

    def _made_on(self, first: date, last: date) -> list[Condition]:
        start, end, whole = clock.at(first), clock.at(last + ONE_DAY), made_on(first, last, self._mids)
        edges = [start + timedelta(hours=24 * part // self._parts) for part in range(self._parts)]
        return [joined("AND", [whole, between("at", *part)]) for part in pairwise([*edges, end])]

    def _read_cores(self) -> Iterator[tuple[int, ...]]:
        require(self._reader, tables.CORE, having=["at", "cents"])
        day, names = self._first, "id channel link tid rrn cents status held kind"
        while day <= self._last:
            before, ordinal = len(self._rrns), day.toordinal()
            rows = (row for part in self._made_on(day, day) for row in columns(self._reader, tables.CORE, names, part))
            for key, channel, link, tid, rrn, cents, status, held, kind in rows:
                self._rrns.append(rrn)
                self._tids.add(tid)
                keys = hash((channel, link, tid)), _receipt(channel, rrn, tid), hash((channel, link or rrn)), hash(rrn)
                is_usual = kind in SALES and (cents or 0) > 0 and status != "reversed"
                yield key, ordinal, channel == CARD, *keys, link is not None, _or_none(cents), is_usual, bool(held)
            day = day + ONE_DAY if len(self._rrns) > before else self._next_with_payments(day + ONE_DAY)

    def _next_with_payments(self, first: date) -> date:
        """So that one row with a wild date does not cost a query for each day since."""
        rows = self._reader.where(tables.CORE, made_on(first, self._last, self._mids), "ORDER BY {at} LIMIT 1")
        return max(first, clock.local(rows[0].at).date()) if rows and rows[0].at else date.max

    def _read_items(self) -> Numbers:
        """For each core, the MIS and the amount of the line that counts."""
        listed = np.full((2, len(self._cores.id)), NONE)
        for some in batches(sorted(self._cores.id.tolist()), identity.KEYS_PER_QUERY):
            lines = columns(self._reader, tables.MIS_ITEMS, "core_id mis_id cents", among("core_id", some))
            if len({line[0] for line in lines}) < len(lines):
                items = furthest_items(some, self._reader, self._calendar).values()
                lines = [(item.core_id, item.mis_id, item.cents) for item in items]
            found = _arrays(((key, mis_id, _or_none(cents)) for key, mis_id, cents in lines), 3)
            listed[:, self._by_id.find(found[0])] = found[1:]
        return listed

    def _sift_origins(self, channel: str) -> None:
        source, cores = tables.ORIGINS[channel], self._cores
        approved = [] if channel == CARD else [among("status", ["success"])]
        rows = (
            (key, hash((channel, key, tid)), _receipt(channel, rrn, tid), hash(rrn), _or_none(cents), kind in SALES)
            for part in self._made_on(self._first, self._last)
            for key, tid, rrn, cents, kind in columns(
                self._reader, source, "id tid rrn cents kind", joined("AND", [part, *approved])
            )
        )
        ids, origins, receipts, rrns, amounts, is_sale = _arrays(rows, 6)
        places, alike = _Index(cores.origin).find(origins), self._by_receipt.find(receipts)
        # One that has a link is the copy of another row with this RRN.
        places = np.where((places < 0) & (_of(cores.is_linked, alike) == 0), alike, places)
        fits = (_of(cores.cents, places) == amounts) & (_of(cores.rrn, places) == rrns) & (is_sale != 0)
        self.to_trace[source].update(ids[~_claim(self._at_origin, places, fits)].tolist())

    def _sift_dump(self, channel: str) -> None:
        source = tables.DUMPS[channel]
        dated: Condition = "{settlement_date} BETWEEN %s AND %s", [str(self._first), str(self._last)]
        if self._mids is not None:
            dated = joined("AND", [dated, among("tid", identity.tids_of(self._mids) | set(filter(None, self._tids)))])
        rows = (
            (
                *(key, _or_none(link), _receipt(channel, rrn, tid), _or_none(cents)),
                bool(link or code in (None, "00")),
                bool(link is None and code and code.strip().upper() not in APPROVALS),
            )
            for key, link, tid, rrn, cents, code in columns(
                self._reader, source, "id link tid rrn cents response", dated
            )
        )
        ids, links, receipts, amounts, is_approved, is_declined = _arrays(rows, 6)
        places = np.where(links == NONE, self._by_receipt.find(receipts), self._by_id.find(links))
        is_plain = _claim(self._in_dump, places, (_of(self._cores.cents, places) == amounts) & (is_approved != 0))
        self.to_trace[source].update(ids[~is_plain & ((is_declined == 0) | (places >= 0))].tolist())

    def _sift_cores(self) -> None:
        cores, since = self._cores, between("at", clock.at(self._first - ONE_DAY), clock.now() + 366 * ONE_DAY)
        undone = [hash(rrn) for (rrn,) in columns(self._reader, tables.REVERSALS, "rrn", since)]
        _, kinds, copies = np.unique(cores.copy, return_inverse=True, return_counts=True)
        is_simple = (cores.is_usual != 0) & ~np.isin(cores.rrn, np.array(undone, np.int64)) & (copies[kinds] == 1)
        is_listed = self._mis_id != NONE
        waits = is_simple & ~is_listed & self._at_origin & (cores.is_held == 0)
        for day, is_card, in_dump in product(np.unique(cores.day[waits]).tolist(), (True, False), (True, False)):
            alike = (cores.day == day) & (cores.is_card == is_card) & (self._in_dump == in_dump)
            if (waits & alike).any() and not self._may_wait(date.fromordinal(day), CARD if is_card else QR, in_dump):
                waits &= ~alike
        is_plain = waits | (is_simple & is_listed & (self._listed_cents == cores.cents))
        self.to_trace[tables.CORE].update(cores.id[~is_plain].tolist(), self._obstructed(np.flatnonzero(waits)))

    def _may_wait(self, day: date, channel: str, is_in_dump: bool) -> bool:
        calendar = self._calendar
        is_early = calendar.report_for(day) is None and clock.now() <= calendar.due(day, "mis_generated")
        if is_in_dump:
            return is_early
        file = calendar.dump_file(day, channel)
        return not (file and file.is_whole) and (is_early or clock.now() > calendar.due(day, "recon"))

    def _obstructed(self, places: Numbers) -> list[int]:
        reader = self._reader
        waiting = {key: self._rrns[place] for key, place in zip(self._cores.id[places].tolist(), places, strict=True)}
        rrns = {case.rrn for case in reader.having(tables.RECON_CASES, "rrn", set(waiting.values()) - {None})}
        named = {row.core_id for row in reader.having(tables.HITS, "core_id", waiting)}
        named.update(row.core_id for row in reader.having(tables.RECON_CASES, "core_id", waiting) if row.core_id)
        return [key for key, rrn in waiting.items() if key in named or rrn in rrns]


def _of(column: Numbers, places: Numbers) -> Numbers:
    """NONE at place -1."""
    return np.append(column, NONE)[places]


def _claim(taken: Flags, places: Numbers, fits: Flags) -> Flags:
    """Which rows get the core at their place: of those that fit it, the first, unless it is taken."""
    rows = np.flatnonzero(fits & (places >= 0))
    rows = rows[~taken[places[rows]]]
    claimed, first = np.unique(places[rows], return_index=True)
    taken[claimed], winners = True, np.zeros(len(places), bool)
    winners[rows[first]] = True
    return winners
