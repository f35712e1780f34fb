"""What the dumps and the core transactions show of each unresolved exception, whatever type it was given."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from apps.core import wording
from apps.estate.facts.settlement.exceptions import ExceptionRow, open_exceptions
from apps.estate.facts.tracing.calendar import DUMP_SOURCES
from apps.estate.facts.tracing.figures import money
from apps.estate.facts.tracing.keys import Key
from apps.estate.facts.tracing.payments import Payment
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import CORE, DUMPS
from apps.estate.facts.tracing.trails import with_obstacles

MOST_EXAMINED = 5000
MISSING = ("missing_in_dump", "missing_in_core")
NEEDS_NO_CORRECTION = ("late_presentment", "duplicate")  # every other type leaves money to be found or put right


@dataclass(frozen=True)
class Explanation:
    exception: ExceptionRow
    exception_type: str = ""  # none, where the rows do not say
    note: str = ""
    would_match: bool = False  # a side was missing, and now both are there and agree


def explain(day: date, absent_dumps: set[str]) -> list[Explanation]:
    """The earliest due first."""
    exceptions, reader = open_exceptions(day, MOST_EXAMINED), Reader()
    keys = {Key(core_id=each.core_transaction_id, rrn=each.rrn) for each in exceptions}
    payments = defaultdict(list)
    for trail in with_obstacles([key for key in keys if key.lead], reader):
        for case in trail.cases:
            payments[case.id].append(trail.payment)
    readable = {
        channel
        for channel, source in DUMP_SOURCES.items()
        if source not in absent_dumps and not reader.gaps.keys() & {CORE, DUMPS[channel]}
    }
    return [
        _explained(each, found[0])
        if len(found := payments[each.id]) == 1 and found[0].first.channel in readable
        else Explanation(each)
        for each in exceptions
    ]


def _explained(exception: ExceptionRow, payment: Payment) -> Explanation:
    cores, dumped = payment.cores, payment.dumps
    if len(cores) > 1 or payment.declined or not cores + dumped:
        return Explanation(exception)
    if not dumped:
        return Explanation(exception, "missing_in_dump", "It has a core transaction, and is in no dump.")
    if not cores:
        return Explanation(exception, "missing_in_core", "It is in the dump, and has no core transaction.")
    core, entry = cores[0], dumped[0]
    agree = all(row.cents == core.cents for row in dumped)
    if core.cents is None or entry.cents is None or (len(dumped) > 1 and not agree):
        return Explanation(exception)
    if len(dumped) > 1:
        note = f"One core transaction is in the dumps {len(dumped):,} times, with the same amount."
        return Explanation(exception, "duplicate", note)
    if not agree:
        in_dump, in_core = money(entry.cents), money(core.cents)
        return Explanation(exception, "amount_mismatch", f"The dump has {in_dump}, and the core has {in_core}.")
    if payment.day and (day := entry.settlement_date) and day > payment.day:
        note = f"Paid on {wording.day(payment.day)}, and in the dump of {wording.day(day)} for the same amount."
        return Explanation(exception, "late_presentment", note)
    return Explanation(exception, would_match=exception.exception_type in MISSING)
