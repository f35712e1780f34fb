"""What the settlement tables hold for payments already identified."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from apps.estate.facts.risk import withholds_payment
from apps.estate.facts.settlement.days import by_now
from apps.estate.facts.settlement.exceptions import is_open
from apps.estate.facts.tracing import rows as tables
from apps.estate.facts.tracing.amounts import is_undone
from apps.estate.facts.tracing.calendar import Calendar
from apps.estate.facts.tracing.findings import HopFinding
from apps.estate.facts.tracing.gathering import gather
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.payments import Payment, assemble
from apps.estate.facts.tracing.payouts import Payouts, Settling, in_report, read_payouts
from apps.estate.facts.tracing.reader import MANY, Reader, in_cents
from apps.estate.facts.tracing.rows import CARD, DumpFile, Hit, MisItem, ReconCase, Sighting


@dataclass(slots=True)
class Trail(Settling):
    payment: Payment
    core_id: int | None = None
    core: Sighting | None = None
    dump: Sighting | None = None
    item: MisItem | None = None
    hits: tuple[Hit, ...] = ()
    cases: tuple[ReconCase, ...] = ()

    # What walking it adds.
    findings: tuple[HopFinding, ...] = ()
    dump_file: DumpFile | None = None
    dump_due: datetime | None = None

    @property
    def is_reversed(self) -> bool:
        return is_undone(self.payment, self.core.status if self.core else None)

    @property
    def holding_hits(self) -> list[Hit]:
        return [hit for hit in self.hits if withholds_payment(hit.status)]

    @property
    def is_held(self) -> bool:
        return any(row.held for row in self.payment.cores) or bool(self.holding_hits)

    @property
    def open_cases(self) -> list[ReconCase]:
        raised = (case for case in self.cases if not case.at or by_now(case.at))
        return [case for case in raised if is_open(case.status, case.resolved_at)]


def with_obstacles(keys: Collection[Key], reader: Reader) -> list[Trail]:
    """The payments that some core ids or RRNs lead to, each with its dump rows, holds and exceptions."""
    payments = assemble(gather(reader, keys, {})) if keys else []
    trails = [Trail(payment, core=next(iter(payment.cores), None)) for payment in payments]
    _add_reasons(trails, reader)
    return trails


def trails_of(payments: Iterable[Payment], reader: Reader, calendar: Calendar) -> list[Trail]:
    payments = list(payments)
    items = furthest_items({one for payment in payments for one in _core_ids(payment)}, reader, calendar)
    trails = [_trail(payment, items, calendar) for payment in payments]
    _add_payouts(trails, reader)
    _add_reasons([trail for trail in trails if not trail.item and not trail.payment.declined], reader)
    return trails


def furthest_items(core_ids: Collection[int], reader: Reader, calendar: Calendar) -> dict[int, MisItem]:
    """Of a payment's lines in several MISs, the one that counts: in an approved one, and then in the latest."""
    items: dict[int, MisItem] = {}
    for item in reader.having(tables.MIS_ITEMS, "core_id", core_ids):
        if item.core_id not in items or _progress(item, calendar) > _progress(items[item.core_id], calendar):
            items[item.core_id] = item
    return items


def _core_ids(payment: Payment) -> list[int]:
    """The dump's link still leads on to the MIS where the core cannot be read."""
    return [row.id for row in payment.cores] or [row.link for row in payment.dumps if row.link is not None]


def _trail(payment: Payment, items: dict[int, MisItem], calendar: Calendar) -> Trail:
    """Of duplicate rows, the one that got furthest stands for the payment."""
    core_ids, dumps = _core_ids(payment), payment.dumps
    trail = Trail(payment, core_ids[0] if core_ids else None, dump=dumps[0] if dumps else None)
    if len(dumps) > 1:
        trail.dump = max(dumps, key=lambda row: (row.link is not None, row.cents == payment.first.cents, -row.id))
    if listed := [items[core_id] for core_id in core_ids if core_id in items]:
        trail.item = listed[0] if len(listed) == 1 else max(listed, key=lambda item: _progress(item, calendar))
        trail.core_id, trail.mis = trail.item.core_id, calendar.reports.get(trail.item.mis_id)
    if payment.cores:
        trail.core = payment.cores[core_ids.index(trail.core_id or core_ids[0])]
    return trail


def _progress(item: MisItem, calendar: Calendar) -> tuple[bool, int]:
    mis = calendar.reports.get(item.mis_id)
    return mis is not None and mis.status == "approved", item.mis_id


def _add_payouts(trails: list[Trail], reader: Reader) -> None:
    merchants: dict[int, set[str]] = defaultdict(set)
    for trail in trails:
        if trail.item:
            merchants[trail.item.mis_id].add(trail.item.mid)
    owed: dict[tuple[int, str], Payouts] = {}
    for mis_id, mids in merchants.items():
        nets = net_totals(reader, mis_id, mids, is_one_of_many=len(trails) >= MANY)
        for theirs in in_report(mis_id, mids):
            read = read_payouts(reader, theirs, nets)
            owed |= {(mis_id, mid): each for mid, each in read.items() if each.attempts or (mis_id, mid) not in owed}
    for trail in trails:
        if trail.item:
            trail.payouts = owed.get((trail.item.mis_id, trail.item.mid), trail.payouts)


def net_totals(
    reader: Reader, mis_id: int, mids: Collection[str] | None, *, is_one_of_many: bool
) -> dict[str, int | None]:
    if not reader.has(tables.MIS_ITEMS, "net_cents"):
        return {}
    if is_one_of_many:
        from apps.estate.facts.tracing import shortcuts

        if (kept := shortcuts.net_totals(mis_id, mids)) is not None:
            return kept
    sums = f"{{mid}}, {in_cents('SUM({net_cents})')}"
    parts = (reader.select(tables.MIS_ITEMS, sums, theirs, "GROUP BY {mid}") for theirs in in_report(mis_id, mids))
    return {mid: cents for rows in parts for mid, cents in rows}


def _add_reasons(trails: list[Trail], reader: Reader) -> None:
    """Holds and exceptions, for payments that are in no MIS."""
    core_ids = {core_id for trail in trails for core_id in _core_ids(trail.payment)}
    rrns = {trail.payment.known("rrn") for trail in trails} - {None}
    hits: dict[int, list[Hit]] = defaultdict(list)
    for hit in sorted(reader.having(tables.HITS, "core_id", core_ids)):
        hits[hit.core_id].append(hit)
    cases: dict[int | str | None, list[ReconCase]] = defaultdict(list)
    found = {*reader.having(tables.RECON_CASES, "core_id", core_ids), *reader.having(tables.RECON_CASES, "rrn", rrns)}
    for case in sorted(found):
        cases[case.rrn if case.core_id is None else case.core_id].append(case)
    for trail in trails:
        payment, own = trail.payment, _core_ids(trail.payment)
        unlinked = [case for case in cases.get(payment.known("rrn") or "", ()) if _concerns(case, payment)]
        trail.hits = tuple(hit for core_id in own for hit in hits.get(core_id, ()))
        trail.cases = (*(case for core_id in own for case in cases.get(core_id, ())), *unlinked)


def _concerns(case: ReconCase, payment: Payment) -> bool:
    """Whether an exception with the payment's RRN and no core transaction is about it."""
    if (dump_id := case.card_dump_id if payment.first.channel == CARD else case.qr_dump_id) is not None:
        return any(row.id == dump_id for row in payment.dumps)
    if case.tid not in (None, payment.known("tid")):
        return False
    if case.auth_number and payment.known("auth_number"):
        return case.auth_number == payment.known("auth_number")
    return case.settlement_date in (payment.day, *(row.settlement_date for row in payment.dumps))
