"""For thousands of payments at once, the cache stands in for two indexes that the estate lacks.

Each gives None where it cannot, and the estate is then asked as for one payment.
"""

from collections.abc import Collection, Mapping
from decimal import ROUND_HALF_UP, Decimal

from apps.estate.dialect.currency import decimals
from apps.estate.facts import frames
from apps.estate.facts.extracts.payments import ATTEMPTS
from apps.estate.facts.extracts.settlement import ITEMS
from apps.estate.facts.extracts.shapes import ALL_TIME, Span
from apps.estate.facts.tracing.keys import canonical
from apps.estate.facts.tracing.reader import Reader
from apps.estate.facts.tracing.rows import Sighting, Source

_COPIES = {copy.model: copy for copies in ATTEMPTS.values() for copy in copies}


def rows_by_auth(
    reader: Reader, source: Source[Sighting], codes: Mapping[frozenset[str], Collection[str]]
) -> list[Sighting] | None:
    """Those that have one of their terminal's codes. The cache only points to them, and they are read afresh."""
    if not (copy := _COPIES.get(source.model)):
        return None
    pairs = {(canonical(tid), canonical(code)) for tids, some in codes.items() for tid in tids for code in some}
    terminals = {tid for tid, _ in pairs}
    kept = frames.kept(copy, ["id", "tid"], [ALL_TIME], auth_key={code for _, code in pairs})
    if kept is None:
        return None
    found = zip(kept["id"].tolist(), frames.texts(kept["tid"]), strict=True)
    rows = reader.having(source, "id", [key for key, tid in found if canonical(tid) in terminals])
    return [row for row in rows if (canonical(row.tid or ""), canonical(row.auth_number or "")) in pairs]


def net_totals(mis_id: int, mids: Collection[str] | None) -> dict[str, int | None] | None:
    """In cents, of each merchant's items in one MIS."""
    sums = frames.kept_sums(ITEMS, Span(mis_id, mis_id + 1), "mid", "net", mids)
    if sums is None:
        return None
    return {mid: None if total is None else _cents(total) for mid, total in sums.items()}


def _cents(amount: Decimal) -> int:
    return int(amount.scaleb(decimals()).to_integral_value(ROUND_HALF_UP))
