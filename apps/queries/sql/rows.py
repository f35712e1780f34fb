"""The rows that a query is about: a dataset's, in a window, with whatever else their fields need."""

from collections.abc import Collection, Hashable, Sequence
from datetime import date, timedelta

from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.extracts.shapes import ALL_TIME, Extract, Span
from apps.queries.datasets import KEYS, MERCHANTS, TERMINALS, Dataset, Field, Type, dataset_named
from apps.queries.query import BadQuery, Filter, Period, Query, Related
from apps.queries.sql.filters import condition
from apps.queries.sql.statement import Statement

UNUSABLE = "not recorded in this estate, or fails a check that `estate_check` names"


class Rows:
    """Another extract is joined only if a field of it is named."""

    def __init__(self, statement: Statement, dataset: Dataset, window: Period | None) -> None:
        self.statement, self.dataset, self.window = statement, dataset, window
        self._aliases: dict[Hashable, str] = {}
        self._lacking: dict[str, set[str]] = {}  # by alias, the columns that this estate cannot fill
        self._from = self._source(dataset.name, dataset.rows, self._span())
        statement.own = statement.own or [*statement.used]

    def column(self, name: str, *, may_lack: bool = False) -> str:
        field = self.dataset.field_named(name)
        alias = self._alias(self.dataset.reach[name][0], field)
        if name in self._lacking[alias] and not may_lack:  # its nulls would read as "there were none"
            raise SourceUnavailable(f"The {field.said} of {self.dataset.noun[1]} is {UNUSABLE}.")
        return f'{alias}."{name}"'

    def looked_up(self, name: str, groups: Collection[str]) -> str | None:
        """A field of the terminal or merchant that is grouped by, found once for each group and not for each row."""
        holder = self.dataset.reach[name][0]
        if holder is self.dataset or (key := KEYS[holder.name]) not in groups:
            return None
        theirs = Rows(self.statement, holder, None)
        value, is_own = theirs.column(name), f"{theirs.column(key)} = {self.column(key)}"
        return f"(SELECT any_value({value}) {theirs.where(is_own)})"

    def local_time(self) -> str:
        by = self.time()
        return self.statement.local(self.column(by.name)) if by.type is Type.TIME else self.column(by.name)

    def holding(self, filters: Sequence[Filter], *, may_lack: bool = False) -> str:
        tests = [
            condition(self.statement, self.column(f.field, may_lack=may_lack), self.dataset.field_named(f.field), f)
            for f in filters
        ]
        return f"({' AND '.join(tests) or 'TRUE'})"

    def asked_for(self, query: Query) -> list[str]:
        either = [f"({' OR '.join(map(self.holding, query.any_of))})"] if query.any_of else []
        return [self.holding(query.filters), *either, *map(self._has, query.related)]

    def where(self, *tests: str) -> str:
        """Last, since the joins are known only once every field has been named."""
        bounds = [*self._bounds(self.window), *self.hours(self.local_time())] if self.window else []
        own = self.dataset.own.get(self.dataset.time)
        if own and own.type is Type.TIME and not self.dataset.looks_ahead:
            bounds.append(f"({self.column(own.name)} <= {self.statement.bind(clock.now())}) IS NOT FALSE")
        return f"FROM {self._from} WHERE {' AND '.join([*tests, *bounds]) or 'TRUE'}"

    def time(self) -> Field:
        name = (self.window and self.window.field) or self.dataset.time
        if not name or self.dataset.field_named(name).type not in (Type.TIME, Type.DAY):
            raise BadQuery(f"{self.dataset.name} holds how things stand now, and has no time{name and f' in {name}'}.")
        return self.dataset.field_named(name)

    def hours(self, local: str) -> list[str]:
        """The window's days of the week and times of day."""
        if not (window := self.window):
            return []
        tests = [f"isodow({local}) IN ({', '.join(map(str, window.weekdays))})"] if window.weekdays else []
        limits = [(sign, at) for sign, at in ((">=", window.from_time), ("<", window.to_time)) if at]
        if limits and self.time().type is Type.DAY:
            raise BadQuery(f"{self.time().name} is a day, and has no hours.")
        wraps = window.from_time and window.to_time and window.to_time < window.from_time
        times = [f"CAST({local} AS TIME) {sign} {self.statement.bind(at)}" for sign, at in limits]
        return [*tests, f"({(' OR ' if wraps else ' AND ').join(times)})"] if times else tests

    def _span(self) -> Span:
        if not self.window or self.time().name != self.dataset.time:
            return ALL_TIME
        if self.time().type is Type.DAY:
            return Span(*(day and clock.at(day) for day in days_of(self.window)))
        return Span(self.window.start, self.window.end)

    def _bounds(self, window: Period) -> list[str]:
        by = self.time()
        limits = zip((">=", "<"), days_of(window) if by.type is Type.DAY else (window.start, window.end), strict=True)
        return [f"{self.column(by.name)} {sign} {self.statement.bind(at)}" for sign, at in limits if at]

    def _alias(self, holder: Dataset, field: Field) -> str:
        key: Hashable = (holder.name, field.via) if field.via else holder.name
        if key not in self._aliases:
            rows, on = (field.via.rows, field.via.on) if field.via else (holder.rows, KEYS[holder.name])
            is_shared = holder is self.dataset or on == KEYS[holder.name]
            theirs = self.column(on) if is_shared else f'{self._alias(holder, holder.own[on])}."{on}"'
            self._from += f' LEFT JOIN {self._source(key, rows, ALL_TIME)} ON {self._aliases[key]}."{on}" = {theirs}'
        return self._aliases[key]

    def _source(self, key: Hashable, extract: Extract, span: Span) -> str:
        before = len(self.statement.used)
        table = self.statement.table(extract, span)
        alias = self._aliases[key] = f"r{len(self.statement.used)}"
        self._lacking[alias] = {name for each in self.statement.used[before:] for name in each.lacking()}
        return f"{table} {alias}"

    def _has(self, related: Related) -> str:
        others = Rows(self.statement, dataset_named(related.dataset), related.window)
        key = shared_key(self.dataset, others.dataset)
        theirs, tests = others.column(key), others.holding(related.filters)
        return f"({self.column(key)} IN (SELECT {theirs} {others.where(tests)})) IS {'NOT ' * (not related.has)}TRUE"


def shared_key(one: Dataset, other: Dataset) -> str:
    """Their terminal if both have one, and otherwise their merchant."""
    key = KEYS[TERMINALS if all(KEYS[TERMINALS] in each.own for each in (one, other)) else MERCHANTS]
    if key not in one.reach or key not in other.reach:
        raise BadQuery(f"{one.name} and {other.name} share no terminal or merchant.")
    return key


def days_of(window: Period) -> tuple[date | None, date | None]:
    """Its first day, and the day after its last. A day is in a window if any of it is."""
    first = window.start and clock.local(window.start).date()
    return first, window.end and clock.local(window.end - timedelta.resolution).date() + timedelta(days=1)
