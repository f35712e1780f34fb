"""Sifts some days' payments as sets, so that only those with something to explain are traced one by one.

A payment is plain if its amount is the same at the switch and in the core, nothing reverses it, and it is either in an
MIS for that amount or waiting, with nothing against it, for a run that is not due. The rest go to the tracer, which
alone names causes.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from apps.core import clock
from apps.estate import identity
from apps.estate.facts.money.reading import ONE_DAY, columns, made_on, require
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.kinds import APPROVALS, SALE_TYPES
from apps.estate.facts.tracing.reader import Condition, among, between, joined
from apps.estate.facts.tracing.rows import CARD, QR, MisItem, Sighting, Source
from apps.estate.facts.tracing.tracer import Tracer
from apps.estate.facts.tracing.trails import furthest_items

SALES = {None, *SALE_TYPES}
Receipt = tuple[str, str | None, str | None]  # channel, RRN and TID


class Core(NamedTuple):
    id: int
    channel: str
    link: int | None
    tid: str | None
    rrn: str | None
    cents: int | None
    status: str | None
    held: bool | None
    kind: str | None
    day: date


class PlainPayments:
    def __init__(self, tracer: Tracer, first: date, last: date, mids: Collection[str] | None) -> None:
        self._reader, self._calendar, self._mids = tracer.reader, tracer.calendar, mids
        self._first, self._last = first, last
        self.cores = self._read_cores()
        self.items: dict[int, MisItem] = furthest_items(self.cores, self._reader, self._calendar)
        require(self._reader, tables.CORE, tables.MIS_ITEMS)
        self.to_trace: dict[Source[Sighting], set[int]] = defaultdict(set)
        self._by_receipt = {(core.channel, core.rrn, core.tid): core for core in self.cores.values() if core.rrn}
        self._at_origin: set[int] = set()  # cores whose row at the switch was seen
        self._in_dump: set[int] = set()
        for channel in (CARD, QR):
            self._sift_origins(channel)
            self._sift_dump(channel)
        self._sift_cores()

    def _read_cores(self) -> dict[int, Core]:
        require(self._reader, tables.CORE, having=["at", "cents"])
        names = " ".join(Core._fields[:-1])
        cores, day = dict[int, Core](), self._first
        while day <= self._last:
            rows = columns(self._reader, tables.CORE, names, made_on(day, day, self._mids))
            cores |= {row[0]: Core._make((*row, day)) for row in rows}
            day = day + ONE_DAY if rows else self._next_with_payments(day + ONE_DAY)
        return cores

    def _next_with_payments(self, first: date) -> date:
        """So that one row with a wild date does not cost a query for each day since."""
        rows = self._reader.where(tables.CORE, made_on(first, self._last, self._mids), "ORDER BY {at} LIMIT 1")
        return max(first, clock.local(rows[0].at).date()) if rows and rows[0].at else date.max

    def _sift_origins(self, channel: str) -> None:
        source, made = tables.ORIGINS[channel], made_on(self._first, self._last, self._mids)
        approved = made if channel == CARD else joined("AND", [made, among("status", ["success"])])
        linked = {(core.link, core.tid): core for core in self.cores.values() if core.channel == channel}
        for origin_id, tid, rrn, cents, kind in columns(self._reader, source, "id tid rrn cents kind", approved):
            core = linked.get((origin_id, tid))
            if core is None and (core := self._by_receipt.get((channel, rrn, tid))) and core.link is not None:
                core = None  # it is the copy of another row with this RRN
            if core and core.id not in self._at_origin and (core.cents, core.rrn) == (cents, rrn) and kind in SALES:
                self._at_origin.add(core.id)
            else:
                self.to_trace[source].add(origin_id)

    def _sift_dump(self, channel: str) -> None:
        source, own_tids = tables.DUMPS[channel], None if self._mids is None else identity.tids_of(self._mids)
        dated: Condition = "{settlement_date} BETWEEN %s AND %s", [str(self._first), str(self._last)]
        if own_tids is not None:
            dated = joined(
                "AND", [dated, among("tid", own_tids | {core.tid for core in self.cores.values() if core.tid})]
            )
        for dump_id, link, tid, rrn, cents, code in columns(
            self._reader, source, "id link tid rrn cents response", dated
        ):
            core = self._by_receipt.get((channel, rrn, tid)) if link is None else self.cores.get(link)
            if core and core.cents == cents and core.id not in self._in_dump and (link or code in (None, "00")):
                self._in_dump.add(core.id)
            else:
                is_declined = link is None and code and code.strip().upper() not in APPROVALS
                self.to_trace[source].update([] if is_declined and not core else [dump_id])

    def _sift_cores(self) -> None:
        since = between("at", clock.at(self._first - ONE_DAY), clock.now() + 366 * ONE_DAY)
        undone = {rrn for (rrn,) in columns(self._reader, tables.REVERSALS, "rrn", since)}
        copies = Counter((core.channel, core.link or core.rrn) for core in self.cores.values())
        odd, waiting = self.to_trace[tables.CORE], []
        for core in self.cores.values():
            is_usual = core.kind in SALES and (core.cents or 0) > 0 and core.status != "reversed"
            if not is_usual or core.rrn in undone or copies[core.channel, core.link or core.rrn] > 1:
                odd.add(core.id)
            elif item := self.items.get(core.id):
                odd.update([] if item.cents == core.cents else [core.id])
            elif core.id in self._at_origin and not core.held and self._may_wait(core):
                waiting.append(core)
            else:
                odd.add(core.id)
        odd.update(self._obstructed(waiting))

    def _may_wait(self, core: Core) -> bool:
        calendar, day = self._calendar, core.day
        is_early = calendar.report_for(day) is None and clock.now() <= calendar.due(day, "mis_generated")
        if core.id in self._in_dump:
            return is_early
        file = calendar.dump_file(day, core.channel)
        return not (file and file.is_whole) and (is_early or clock.now() > calendar.due(day, "recon"))

    def _obstructed(self, waiting: list[Core]) -> list[int]:
        reader, ids = self._reader, {core.id for core in waiting}
        cases = reader.having(tables.RECON_CASES, "rrn", {core.rrn for core in waiting} - {None})
        named = {row.core_id for row in reader.having(tables.HITS, "core_id", ids)}
        named.update(row.core_id for row in reader.having(tables.RECON_CASES, "core_id", ids) if row.core_id)
        rrns = {case.rrn for case in cases}
        return [core.id for core in waiting if core.id in named or core.rrn in rrns]
