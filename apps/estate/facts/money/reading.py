"""What the readers of money share: whose rows are wanted, and that they come from tables that can be trusted."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from apps.core import clock
from apps.estate.dialect.currency import decimals
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.tracing.reader import Condition, Reader, among, between, in_cents, joined
from apps.estate.facts.tracing.rows import Source
from apps.estate.visibility import current_view

ONE_DAY = timedelta(days=1)


def visible(mid: str | None = None) -> frozenset[str] | None:
    """One merchant or all, within the caller's scope. None is everyone."""
    allowed = current_view().mids
    return allowed if mid is None else frozenset([mid] if allowed is None or mid in allowed else [])


def amount_of(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-decimals())


def each_day(first: date, last: date) -> Iterator[date]:
    return (first + ONE_DAY * offset for offset in range((last - first).days + 1))


def made_on(first: date, last: date, mids: Collection[str] | None) -> Condition:
    """Payments of these business days, up to now."""
    made = between("at", clock.at(first), min(clock.at(last + ONE_DAY), clock.now() + timedelta(seconds=1)))
    return made if mids is None else joined("AND", [made, among("mid", mids)])


def columns(reader: Reader, source: Source[Any], names: str, condition: Condition) -> Sequence[Any]:
    """Plain tuples, several times faster than whole rows. A column that the estate lacks is None."""
    read = [
        "NULL" if not reader.has(source, name) else in_cents("{cents}") if name == "cents" else f"{{{name}}}"
        for name in names.split()
    ]
    return reader.select(source, ", ".join(read), condition)


def require(reader: Reader, *sources: Source[Any], having: Sequence[str] = ()) -> None:
    for source in sources:
        lacking = [name for name in having if not reader.has(source, name)]
        if source in reader.gaps:
            raise SourceUnavailable(reader.gaps[source])
        if lacking:
            column = (source.wanted | source.extra)[lacking[0]]
            raise SourceUnavailable(f"The column {column} of {source.model._meta.db_table} cannot be read.")
