"""A query as one DuckDB statement. Names come only from the declarations, and values go as parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any

from django.conf import settings

from apps.core import clock, wording
from apps.queries.answers import Column
from apps.queries.datasets import (
    CURRENCY,
    KEYS,
    NUMERIC,
    TERMINALS,
    Aggregate,
    Dataset,
    Field,
    Measure,
    Type,
    dataset_named,
)
from apps.queries.query import BadQuery, Filter, Op, Period, Query, Related, Span, Step, Value

COMPARISONS = {Op.OVER: ">", Op.AT_LEAST: ">=", Op.UNDER: "<", Op.AT_MOST: "<="}
STEPS = {
    Step.HOUR: ("timezone('UTC', timezone({zone}, date_trunc('hour', {local})))", Type.TIME),
    Step.DAY: ("CAST({local} AS DATE)", Type.DAY),
    Step.WEEK: ("CAST(date_trunc('week', {local}) AS DATE)", Type.DAY),
    Step.MONTH: ("strftime({local}, '%Y-%m')", Type.TEXT),
    Step.WEEKDAY: ("dayname({local})", Type.TEXT),
    Step.HOUR_OF_DAY: ("hour({local})", Type.WHOLE),
}


@dataclass
class Statement:
    """`tables` says what must stand behind each name in `text`: a dataset's stored fields, with times in UTC."""

    text: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, tuple[Dataset, Span]] = field(default_factory=dict)
    columns: list[Column] = field(default_factory=list)

    def bind(self, value: Any) -> str:
        name = f"p{len(self.params)}"
        self.params[name] = value.replace(tzinfo=None) if isinstance(value, datetime) else value
        return f"${name}"

    def table(self, dataset: Dataset, span: Span) -> str:
        name = f"t{len(self.tables)}"
        self.tables[name] = dataset, span
        return name


class Rows:
    """One dataset's rows in a window, joined to their terminals and merchants only if a field of those is named."""

    def __init__(self, statement: Statement, dataset: Dataset, window: Period | None) -> None:
        self.statement, self.dataset, self.window = statement, dataset, window
        is_own_time = window and window.field in (None, dataset.time)
        span = Span(start=window.start, end=window.end) if window and is_own_time else Span()
        self._aliases = {dataset.name: statement.table(dataset, span)}
        self._from = self._source(dataset)

    def column(self, name: str) -> str:
        self.dataset.field_named(name)
        holder, _ = self.dataset.reach[name]
        if holder.name not in self._aliases:
            theirs = self.column(key := KEYS[holder.name])
            alias = self._aliases[holder.name] = self.statement.table(holder, Span())
            self._from += f' LEFT JOIN {self._source(holder)} ON {alias}."{key}" = {theirs}'
        return f'{self._aliases[holder.name]}."{name}"'

    def holding(self, filters: Sequence[Filter]) -> str:
        tests = [_test(self.statement, self.column(f.field), self.dataset.field_named(f.field), f) for f in filters]
        return f"({' AND '.join(tests) or 'TRUE'})"

    def where(self, *tests: str) -> str:
        """Last, since the joins are known only once every field has been named."""
        bounds = self._bounds(self.window) if self.window else []
        return f"FROM {self._from} WHERE {' AND '.join([*tests, *bounds])}"

    def time(self) -> Field:
        name = (self.window and self.window.field) or self.dataset.time
        if not name or self.dataset.field_named(name).type not in (Type.TIME, Type.DAY):
            raise BadQuery(f"{self.dataset.name} holds how things stand now, and has no time{name and f' in {name}'}.")
        return self.dataset.field_named(name)

    def _bounds(self, window: Period) -> list[str]:
        """A day is in a window if any of it is."""
        by = self.time()
        start: date | None = window.start
        end: date | None = window.end
        if by.type is Type.DAY:
            start = window.start and clock.local(window.start).date()
            end = window.end and clock.local(window.end - timedelta.resolution).date() + timedelta(days=1)
        limits = ((">=", start), ("<", end))
        return [f"{self.column(by.name)} {sign} {self.statement.bind(at)}" for sign, at in limits if at]

    def _source(self, dataset: Dataset) -> str:
        alias = self._aliases[dataset.name]
        formulas = "".join(f', {each.formula} AS "{each.name}"' for each in dataset.fields if each.formula)
        if "$now" in formulas:
            formulas = formulas.replace("$now", f"CAST({self.statement.bind(clock.now())} AS TIMESTAMP)")
        return f"(SELECT *{formulas} FROM {alias}) {alias}"


def statement_of(query: Query) -> Statement:
    """Raises BadQuery."""
    statement, dataset = Statement(), dataset_named(query.dataset)
    text = _figures(statement, dataset, query) if query.measures else _list(statement, dataset, query)
    statement.text = f"{text} LIMIT {query.limit}" if query.limit else text
    return statement


def _list(statement: Statement, dataset: Dataset, query: Query) -> str:
    rows = Rows(statement, dataset, query.window)
    names = _with_companions(dataset, [*(query.fields or dataset.shown), *(each.by for each in query.order)])
    if any(dataset.field_named(name).type is Type.MONEY for name in names) and CURRENCY not in names:
        names.append(CURRENCY)
    statement.columns = [_column_of(dataset.field_named(name)) for name in names]
    selected = ", ".join(f'{rows.column(name)} AS "{name}"' for name in names)
    return f"SELECT {selected} {rows.where(*_tests(rows, query))} {_order(query, names, names)}"


def _figures(statement: Statement, dataset: Dataset, query: Query) -> str:
    windows = [query.window, query.compare] if query.compare else [query.window]
    parts = [_grouped(Rows(statement, dataset, window), query) for window in windows]
    groups = [column.name for column in statement.columns if not column.is_measure]
    by_name = {column.name: column for column in statement.columns}
    for each in query.having:
        if each.field not in by_name:
            raise BadQuery(f"having names {each.field!r}, which is not among the query's measures.")
    having = [_test(statement, f'"{f.field}"', Field(f.field, by_name[f.field].type, ""), f) for f in query.having]
    order = _order(query, list(by_name), groups)
    return f"SELECT * FROM ({' UNION ALL '.join(parts)}) WHERE {' AND '.join(having) or 'TRUE'} {order}"


def _grouped(rows: Rows, query: Query) -> str:
    statement, dataset = rows.statement, rows.dataset
    measures = [dataset.measure_named(name) for name in dict.fromkeys(query.measures)]
    has_money = any(each.field and dataset.field_named(each.field).type is Type.MONEY for each in measures)
    names = _with_companions(dataset, [*query.group_by, *([CURRENCY] if has_money else [])])
    groups = [(_column_of(dataset.field_named(name)), rows.column(name)) for name in names]
    if query.per:
        groups.insert(0, _step(rows, query.per))
    figures = [(_measure_column(dataset, each), _figure(rows, each)) for each in measures]
    if query.share:
        figures += _share(rows, measures[0], query.share)
    label = []
    if query.compare and rows.window:
        label = [(Column(name="period", label="Period", type=Type.TEXT), statement.bind(told(rows.window)))]
    statement.columns = [column for column, _ in (*label, *groups, *figures)]
    selected = ", ".join(f'{sql} AS "{column.name}"' for column, sql in (*label, *groups, *figures))
    places = ", ".join(str(place + len(label) + 1) for place in range(len(groups)))
    return f"SELECT {selected} {rows.where(*_tests(rows, query))} {places and f'GROUP BY {places}'}"


def told(window: Period) -> str:
    if window.start and window.end:
        return wording.period(window.start, window.end)
    if window.start:
        return f"since {wording.moment(window.start)}"
    return f"before {wording.moment(window.end)}" if window.end else "at any time"


def _step(rows: Rows, step: Step) -> tuple[Column, str]:
    by, (pattern, kind) = rows.time(), STEPS[step]
    if by.type is Type.DAY and step in (Step.HOUR, Step.HOUR_OF_DAY):
        raise BadQuery(f"{by.name} is a day, and has no hours.")
    local, zone = rows.column(by.name), ""
    if by.type is Type.TIME:
        zone = rows.statement.bind(settings.TIME_ZONE)
        local = f"timezone({zone}, timezone('UTC', {local}))"
    return Column(name=step, label=_label(step), type=kind), pattern.format(local=local, zone=zone)


def _figure(rows: Rows, measure: Measure, also: Sequence[Filter] = ()) -> str:
    of = rows.column(measure.field) if measure.field else "1"
    only = f"FILTER (WHERE {rows.holding([*measure.among, *measure.where, *also])})"
    match measure.aggregate:
        case Aggregate.COUNT:
            return f"count(*) {only}"
        case Aggregate.DISTINCT:
            return f"count(DISTINCT {of}) {only}"
        case Aggregate.SUM:
            return f"coalesce(sum({of}) {only}, 0)"
        case Aggregate.RATE:
            whole = f"sum({of}) FILTER (WHERE {rows.holding([*measure.among, *also])})"
            return f"100 * coalesce(sum({of}) {only}, 0) / nullif({whole}, 0)"
        case _:
            return f"{measure.aggregate}({of}) {only}"


def _share(rows: Rows, measure: Measure, filters: Sequence[Filter]) -> list[tuple[Column, str]]:
    if measure.aggregate not in (Aggregate.COUNT, Aggregate.DISTINCT, Aggregate.SUM):
        raise BadQuery(f"A share is of a count or a sum, which {measure.name} is not.")
    part = _figure(rows, measure, filters)
    column = _measure_column(rows.dataset, measure).model_copy(update={"name": "part", "label": "Of which"})
    share = Column(name="share", label="Share", type=Type.RATE, is_measure=True)
    return [(column, part), (share, f"100 * {part} / nullif({_figure(rows, measure)}, 0)")]


def _tests(rows: Rows, query: Query) -> list[str]:
    either = [f"({' OR '.join(map(rows.holding, query.any_of))})"] if query.any_of else []
    return [rows.holding(query.filters), *either, *(_has(rows, each) for each in query.related)]


def _has(rows: Rows, related: Related) -> str:
    others = Rows(rows.statement, dataset_named(related.dataset), related.window)
    by_terminal = KEYS[TERMINALS] in rows.dataset.own and KEYS[TERMINALS] in others.dataset.own
    key = next((key for key in KEYS.values() if by_terminal or key != KEYS[TERMINALS]), "")
    if key not in rows.dataset.reach or key not in others.dataset.reach:
        raise BadQuery(f"{rows.dataset.name} and {related.dataset} share no terminal or merchant.")
    found = others.where(others.holding(related.filters), f"{others.column(key)} = {rows.column(key)}")
    return f"{'' if related.has else 'NOT '}EXISTS (SELECT 1 {found})"


def _test(statement: Statement, column: str, of: Field, wanted: Filter) -> str:
    if wanted.op in (Op.EMPTY, Op.NOT_EMPTY):
        return f"{column} IS {'' if wanted.op is Op.EMPTY else 'NOT '}NULL"
    if wanted.op in (Op.CONTAINS, Op.LACKS):
        found = f"contains(lower(CAST({column} AS TEXT)), {statement.bind(str(wanted.values[0]).lower())})"
        return f"({found}) IS {'' if wanted.op is Op.CONTAINS else 'NOT '}TRUE"
    if wanted.op not in (Op.IS, Op.IS_NOT) and of.type in (Type.TEXT, Type.FLAG):
        raise BadQuery(f"{of.name} has no order, so it cannot be {wanted.op.replace('_', ' ')} anything.")
    values = [statement.bind(_typed(of, value)) for value in wanted.values]
    if wanted.op in COMPARISONS:
        return f"{column} {COMPARISONS[wanted.op]} {values[0]}"
    if wanted.op is Op.BETWEEN:
        return f"{column} BETWEEN {values[0]} AND {values[1]}"
    found = f"{f'lower({column})' if of.type is Type.TEXT else column} IN ({', '.join(values)})"
    return f"({found}) IS {'' if wanted.op is Op.IS else 'NOT '}TRUE"


def _typed(of: Field, value: Value) -> Any:
    """A value that could match nothing is refused, since an empty answer would read as "there were none"."""
    text = str(value).strip()
    try:
        if of.type in NUMERIC and (number := Decimal(text)).is_finite() and abs(number) < 10**18:
            return round(number, 6)
        if of.type is Type.TIME:
            return clock.as_utc(datetime.fromisoformat(text))
        if of.type is Type.DAY:
            return date.fromisoformat(text)
    except (InvalidOperation, ValueError, OverflowError):
        pass
    if of.type is Type.FLAG and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if of.type is Type.TEXT and text.lower() not in ("", "null"):
        if not of.values or text.lower() in map(str.lower, of.values):
            return text.lower()
        raise BadQuery(f"{of.name} is never {text!r}. It is {wording.listed(of.values, 'or')}.")
    raise BadQuery(f"{text!r} is no value for {of.name}, which is of the type {of.type}.")


def _order(query: Query, known: list[str], ties: list[str]) -> str:
    """Ties are broken, so that the same rows always give the same answer."""
    if unknown := next((each.by for each in query.order if each.by not in known), None):
        raise BadQuery(f"The answer has no column {unknown!r} to order by. It has {wording.listed(known)}.")
    asked = [f'"{each.by}" {"DESC" if each.descending else "ASC"} NULLS LAST' for each in query.order]
    order = ", ".join([*asked, *(f'"{name}"' for name in ties)])
    return order and f"ORDER BY {order}"


def _with_companions(dataset: Dataset, names: Sequence[str]) -> list[str]:
    pairs = [(name, dataset.field_named(name).shown_with) for name in names]
    return list(dict.fromkeys(name for pair in pairs for name in pair if name in dataset.reach))


def _column_of(of: Field) -> Column:
    return Column(name=of.name, label=_label(of.name), type=of.type, unit=of.unit, link=of.link)


def _measure_column(dataset: Dataset, measure: Measure) -> Column:
    kind = dataset.type_of(measure)
    is_amount = measure.field and measure.aggregate not in (Aggregate.DISTINCT, Aggregate.RATE)
    unit = dataset.field_named(measure.field).unit if is_amount else ""
    label = _label(dataset.noun[1] if measure.name == Aggregate.COUNT else measure.name)
    return Column(name=measure.name, label=label, type=kind, unit=unit, is_measure=True)


def _label(name: str) -> str:
    return name.replace("_", " ").replace(":", " ").capitalize()
