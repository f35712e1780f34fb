"""What the dumps and the core transactions show of each unresolved exception, whatever type it was given."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from apps.core import clock, wording
from apps.estate.facts.reading import fetch
from apps.estate.facts.settlement.exceptions import UNRESOLVED, ExceptionRow
from apps.estate.identity import having
from apps.estate.models import CoreTransaction, QrDumpRecord, ReconException, SwitchDumpRecord

MOST_EXAMINED = 5000
MISSING = ("missing_in_dump", "missing_in_core")
DUMPS = {"switch": SwitchDumpRecord, "qr": QrDumpRecord}


class Entry(NamedTuple):
    rrn: str
    tid: str
    auth_number: str | None
    amount: Decimal
    day: date


@dataclass(frozen=True)
class Explanation:
    exception: ExceptionRow
    exception_type: str = ""  # none, where the rows do not say
    note: str = ""
    would_match: bool = False  # a side was missing, and now both are there and agree


def explain(day: date, absent_dumps: set[str]) -> list[Explanation]:
    """The earliest due first."""
    rows = ReconException.objects.filter(UNRESOLVED, settlement_date=day, inserted_at__lte=clock.now())
    exceptions = fetch(rows.order_by("sla_due_at", "id")[:MOST_EXAMINED], ExceptionRow)
    rrns, columns = {each.rrn for each in exceptions if each.rrn}, ("rrn", "tid", "auth_number", "amount")
    cores = _by_payment(having(CoreTransaction.objects.values_list(*columns, "transaction_at"), "rrn", rrns))
    dumps = {
        source: _by_payment(having(table.objects.values_list(*columns, "settlement_date"), "rrn", rrns))
        for source, table in DUMPS.items()
        if source not in absent_dumps and any(each.dump_source == source for each in exceptions)
    }
    return [
        _explained(each, cores[each.rrn, each.tid], dumps[each.dump_source][each.rrn, each.tid])
        if each.rrn and each.tid and each.dump_source in dumps
        else Explanation(each)
        for each in exceptions
    ]


def _by_payment(rows: list[tuple[str, str, str | None, Decimal, date]]) -> dict[tuple[str, str], list[Entry]]:
    entries = defaultdict(list)
    for rrn, tid, auth_number, amount, when in rows:
        day = clock.local(when).date() if isinstance(when, datetime) else when
        entries[rrn, tid].append(Entry(rrn, tid, auth_number, amount, day))
    return entries


def _explained(exception: ExceptionRow, cores: list[Entry], dumped: list[Entry]) -> Explanation:
    # A reference is used again in time, and then it is another payment's.
    if len(cores) > 1 or len({entry.auth_number for entry in cores + dumped} - {None}) > 1 or not cores + dumped:
        return Explanation(exception)
    if not dumped:
        return Explanation(exception, "missing_in_dump", "It has a core transaction, and is in no dump.")
    if not cores:
        return Explanation(exception, "missing_in_core", "It is in the dump, and has no core transaction.")
    core, entry = cores[0], dumped[0]
    if len(dumped) > 1:
        note = f"One core transaction is in the dumps {len(dumped):,} times, with the same amount."
        return Explanation(exception, "duplicate", note) if _agree(core, dumped) else Explanation(exception)
    if not _agree(core, dumped):
        note = f"The dump has {wording.money(entry.amount)}, and the core has {wording.money(core.amount)}."
        return Explanation(exception, "amount_mismatch", note)
    if entry.day > core.day:
        note = f"Paid on {wording.day(core.day)}, and in the dump of {wording.day(entry.day)} for the same amount."
        return Explanation(exception, "late_presentment", note)
    return Explanation(exception, would_match=exception.exception_type in MISSING)


def _agree(core: Entry, dumped: list[Entry]) -> bool:
    return all(entry.amount == core.amount for entry in dumped)
