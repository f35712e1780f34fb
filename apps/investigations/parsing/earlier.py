"""What a follow-up may build on: the request before it, and what that report found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from apps.core import clock
from apps.investigations.report import Report, Table
from apps.investigations.scope.found import named_in
from apps.investigations.scope.kinds import Found, all_kinds
from apps.investigations.scope.subject import Scope
from apps.queries.datasets import KEYS, MERCHANTS, Dataset, all_datasets
from apps.queries.query import Filter, Op, Query, Value

ASKS_FOR_ONE = re.compile(
    r"\b(?:(?:which|what|top) \w+[^s ]|who)\b.*(?:st|top)\b|\b(?:\w+est|worst|top) \w+[^s ]\b", re.IGNORECASE
)


@dataclass
class Earlier:
    """What a follow-up may build on."""

    scope: Scope
    query: Query | None = None  # as it was asked, or the rows that a "why" was about
    alike: Query | None = None
    named: dict[str, Value] = field(default_factory=dict)  # what "that merchant" or "that model" means
    listed: Filter | None = None  # the terminals or merchants that the answer named
    is_a_finding: bool = False
    is_of_others: bool = False  # the follow-up asks who else
    is_single: bool = False  # its answer had one row
    is_of_one: bool = False  # it asked which one has the most, so "they" is the first row

    @property
    def dataset(self) -> Dataset | None:
        query = self.alike if self.is_of_others else self.query
        return all_datasets().get(query.dataset) if query else None

    @property
    def day(self) -> date | None:
        """What "that day" means: the one that the answer found, or the one that was asked about."""
        if found := self.named.get("day"):
            return date.fromisoformat(str(found))
        start, end = self.scope.start, self.scope.end
        return clock.local(start).date() if start and end and end - start <= timedelta(hours=25) else None

    @property
    def payment(self) -> str:
        """The one payment that a list gave or led with, in words that a trace takes."""
        if self.is_a_finding or not (self.is_single or self.is_of_one) or "rrn" not in self.named:
            return ""
        return f"RRN {self.named['rrn']}" + (f" TID {self.named['tid']}" if "tid" in self.named else "")

    @classmethod
    def of(cls, thread: Sequence[Report]) -> "Earlier | None":
        """`thread` has the oldest first. A question back in it is passed over, unless it understood something."""
        thread = [each for each in thread if each.scope != Scope()]
        if not thread:
            return None
        named: dict[str, Value] = {}
        for report in thread:
            kind = all_kinds().get(report.scope.kind or "")
            found = kind.found(report) if kind and not report.answer else Found()
            named |= named_in(report.scope) | found.named | _first_row(report.answer)
            named |= {"mid" if name == "merchant_id" else name: value for name, value in report.culprit.items()}
        if query := report.scope.query:
            is_of_one = bool(query.order and not (query.limit or query.having) and ASKS_FOR_ONE.search(report.question))
            return cls(
                report.scope,
                query,
                None,
                named,
                _listed(report.answer, is_of_one=is_of_one),
                is_of_one=is_of_one,
                is_single=bool(report.answer and report.answer.row_count == 1 and not query.measures),
            )
        return cls(report.scope, found.rows or _subject_of(report.scope), found.alike, named, is_a_finding=True)


def _subject_of(scope: Scope) -> Query | None:
    """A look-up has no rows, and what follows it is still about its merchant."""
    return Query(dataset=MERCHANTS, filters=[Filter(field=KEYS[MERCHANTS], values=[scope.mid])]) if scope.mid else None


def _first_row(table: Table | None) -> dict[str, Value]:
    if not table:
        return {}
    named = {each.field: each.values[0] for each in table.query.filters if each.op is Op.IS and len(each.values) == 1}
    if table.rows and (table.row_count == 1 or table.query.order):
        cells = zip(table.columns, table.rows[0], strict=True)
        named |= {column.name: str(cell) for column, cell in cells if cell is not None and not column.is_measure}
    return named


def _listed(table: Table | None, *, is_of_one: bool) -> Filter | None:
    if not (table and table.rows and (is_of_one or table.row_count == len(table.rows))):
        return None
    query, names = table.query, [column.name for column in table.columns]
    name = next(iter(query.group_by), None) or (KEYS.get(query.dataset) if query.limit or is_of_one else None)
    if is_of_one and not query.measures and "rrn" in names:
        name = "rrn"
    if name not in names or not (query.limit or query.having or name in KEYS.values() or is_of_one):
        return None
    values = [str(row[names.index(name)]) for row in table.rows if row[names.index(name)] is not None]
    return Filter(field=name, values=[*dict.fromkeys(values)]) if values else None
