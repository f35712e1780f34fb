"""Measures: in all, by groups or by time, and beside those of another window."""

# ruff: noqa: S608

from collections.abc import Sequence
from typing import NamedTuple

from apps.core import clock
from apps.estate.dialect.currency import settlement_currency
from apps.queries.answers import Column
from apps.queries.datasets import CURRENCY, KEYS, NUMERIC, Aggregate, Dataset, Field, Measure, Type, dataset_named
from apps.queries.query import BadQuery, Filter, Period, Query, Step
from apps.queries.sentences.parts import period_told
from apps.queries.sql.columns import column_of, heading, measure_column, order_of, with_companions
from apps.queries.sql.filters import condition
from apps.queries.sql.rows import Rows
from apps.queries.sql.statement import Statement

# Each of a business time. An hour goes by its start in UTC, so that one which the clocks repeat is not merged.
STEPS = {
    Step.HOUR: ("({utc} - ({local} - date_trunc('hour', {local})))", Type.TIME),
    Step.DAY: ("CAST({local} AS DATE)", Type.DAY),
    Step.WEEK: ("CAST(date_trunc('week', {local}) AS DATE)", Type.DAY),
    Step.MONTH: ("strftime(CAST({local} AS DATE), '%Y-%m')", Type.TEXT),
    Step.WEEKDAY: ("dayname({local})", Type.TEXT),
    Step.HOUR_OF_DAY: ("hour({local})", Type.WHOLE),
}
ADDS_UP = (Aggregate.COUNT, Aggregate.DISTINCT, Aggregate.SUM)
PERIOD = Column(name="period", label="Period", type=Type.TEXT)
SHARE = Column(name="share", label="Share", type=Type.RATE, is_measure=True)
LONGEST_FILLED_DAYS = 3660


class Figure(NamedTuple):
    column: Column
    sql: str
    of_no_rows: str


class Grouped(NamedTuple):
    text: str
    groups: list[Column]
    figures: list[Figure]


def figures(statement: Statement, dataset: Dataset, query: Query) -> str:
    text, groups, found = own = _grouped(Rows(statement, dataset, query.window), query)
    statement.columns = [*groups, *(each.column for each in found)]
    if query.window and query.compare:
        compare = query.compare.model_copy(update={"field": query.compare.field or query.window.field})
        other = _grouped(Rows(statement, dataset, compare), query)
        text = (_stacked if query.per else _side_by_side)(statement, own, other, query.window, compare)
    columns = {column.name: column for column in statement.columns if column.is_measure}
    if stray := next((each.field for each in query.having if each.field not in columns), None):
        raise BadQuery(f"having names {stray!r}, which is not among the query's measures.")
    tests = [condition(statement, f'"{f.field}"', Field(f.field, columns[f.field].type, ""), f) for f in query.having]
    if query.having or query.limit or query.count_groups or query.average_groups:  # "no merchant" is none
        tests += [f'"{name}" IS NOT NULL' for name in query.group_by if name != CURRENCY]
    if query.limit and query.order and query.order[0].by in columns:
        tests.append(f'"{query.order[0].by}" IS NOT NULL')
    return f"SELECT * FROM ({text}) WHERE {' AND '.join(tests) or 'TRUE'} {order_of(statement, query)}"


def _grouped(rows: Rows, query: Query) -> Grouped:
    dataset = rows.dataset
    is_alone = not (query.group_by or query.per or query.compare)
    parts = [part for name in query.measures if is_alone for part in dataset.measure_named(name).parts]
    measures = [dataset.measure_named(name) for name in dict.fromkeys([*query.measures, *parts])]
    has_money = any(each.field and dataset.field_named(each.field).type is Type.MONEY for each in measures)
    names = with_companions(dataset, [*query.group_by, *([CURRENCY] if has_money else [])])
    late = {name: sql for name in names if name not in query.group_by and (sql := rows.looked_up(name, names))}
    groups = [(column_of(dataset.field_named(name)), late.get(name) or rows.column(name)) for name in names]
    if query.per:
        groups.insert(0, _step(rows, query.per))
    found = [Figure(measure_column(dataset, each), _figure(rows, each), _of_no_rows(each)) for each in measures]
    if query.share:
        found += _share(rows, measures[0], query.share)
    if query.share_of_total:
        found.append(_share_of_total(rows, measures[0], found[0]))
    every = [*groups, *((each.column, each.sql) for each in found)]
    selected = ", ".join(f'{sql} AS "{column.name}"' for column, sql in every)
    places = ", ".join(str(place + 1) for place, (column, _) in enumerate(groups) if column.name not in late)
    text = f"SELECT {selected} {rows.where(*rows.asked_for(query))} {places and f'GROUP BY {places}'}"
    if query.empty_groups or (names == [CURRENCY] and not (query.per or query.group_by)):
        text = _with_empty_groups(rows, query, text, names, found)
    return Grouped(text, [column for column, _ in groups], found)


def _step(rows: Rows, step: Step) -> tuple[Column, str]:
    by, (pattern, kind) = rows.time(), STEPS[step]
    if by.type is Type.DAY and step in (Step.HOUR, Step.HOUR_OF_DAY):
        raise BadQuery(f"{by.name} is a day, and has no hours.")
    column = Column(name=step, label=heading(step.replace("_", " ")), type=kind)
    return column, pattern.format(local=rows.local_time(), utc=rows.column(by.name))


def _figure(rows: Rows, measure: Measure, also: Sequence[Filter] = ()) -> str:
    def only(*filters: Filter) -> str:
        """Not by FILTER, which slows a grouping by half."""
        return f"CASE WHEN {rows.holding([*measure.among, *filters, *also])} THEN {of} END"

    of = rows.column(measure.field) if measure.field else "1"
    match measure.aggregate:
        case Aggregate.COUNT:
            return f"count(CASE WHEN {rows.holding([*measure.among, *measure.where, *also])} THEN 1 END)"
        case Aggregate.DISTINCT:
            return f"count(DISTINCT {only(*measure.where)})"
        case Aggregate.SUM:
            return f"coalesce(sum({only(*measure.where)}), 0)"
        case Aggregate.RATE:
            return f"100 * coalesce(sum({only(*measure.where)}), 0) / nullif(sum({only()}), 0)"
        case _:
            return f"{measure.aggregate}({only(*measure.where)})"


def _of_no_rows(measure: Measure) -> str:
    return "0" if measure.aggregate in ADDS_UP else "NULL"


def _share(rows: Rows, measure: Measure, filters: Sequence[Filter]) -> list[Figure]:
    if measure.aggregate not in ADDS_UP:
        raise BadQuery(f"A share is of a count or a sum, which {measure.name} is not.")
    part = _figure(rows, measure, filters)
    column = measure_column(rows.dataset, measure).model_copy(update={"name": "part", "label": "Of which"})
    return [Figure(column, part, "0"), Figure(SHARE, f"100 * {part} / nullif({_figure(rows, measure)}, 0)", "NULL")]


def _share_of_total(rows: Rows, measure: Measure, figure: Figure) -> Figure:
    """Of all the groups, before any is left out for `having` or a limit."""
    if measure.aggregate not in (Aggregate.COUNT, Aggregate.SUM):
        raise BadQuery(f"A share of the total is of a count or a sum, which {measure.name} is not.")
    alike = f"PARTITION BY {rows.column(CURRENCY)}" if figure.column.type is Type.MONEY else ""
    return Figure(SHARE, f"100 * {figure.sql} / nullif(sum({figure.sql}) OVER ({alike}), 0)", "0")


def _with_empty_groups(rows: Rows, query: Query, text: str, names: list[str], found: list[Figure]) -> str:
    sources, keys = ["(SELECT 1 AS one)"], [name for name in names if name != CURRENCY]
    if keys:
        sources.append(_every_group(rows, query, keys))
    if query.per:
        sources.append(_every_step(rows, query.per))
        keys.insert(0, query.per)
    blanks = [f'"{name}"' for name in keys] + [f'{each.of_no_rows} AS "{each.column.name}"' for each in found]
    if CURRENCY in names:
        blanks.append(f"CAST({rows.statement.bind(settlement_currency())} AS TEXT) AS {CURRENCY}")
    same = " AND ".join(f'found."{name}" IS NOT DISTINCT FROM every."{name}"' for name in keys) or "TRUE"
    columns = ", ".join(f'"{name}"' for name in (*dict.fromkeys([*keys, *names]), *(e.column.name for e in found)))
    return f"""
        WITH found AS MATERIALIZED ({text}) SELECT {columns} FROM (FROM found UNION ALL BY NAME
        SELECT {", ".join(blanks)} FROM (FROM {", ".join(sources)}) every WHERE NOT EXISTS (FROM found WHERE {same}))"""


def _every_group(rows: Rows, query: Query, names: list[str]) -> str:
    """Of the terminals or merchants that the query's filters on them leave."""

    def is_theirs(name: str, holder: Dataset) -> bool:
        own, field = rows.dataset.reach[name]
        is_borrowed = name in KEYS.values() or field.via is not None  # as a payment's area is
        return name in holder.reach and (is_borrowed or own is holder.reach[name][0])

    holders = [dataset_named(name) for name in reversed(KEYS)]
    if not (holder := next((each for each in holders if all(is_theirs(name, each) for name in names)), None)):
        raise BadQuery("empty_groups needs groups that are fields of terminals or of merchants.")
    everyone = Rows(rows.statement, holder, None)
    selected = ", ".join(f'{everyone.column(name)} AS "{name}"' for name in names)
    either = query.any_of if all(is_theirs(f.field, holder) for each in query.any_of for f in each) else []
    filters = [each for each in query.filters if is_theirs(each.field, holder)]
    tests = everyone.asked_for(query.model_copy(update={"filters": filters, "any_of": either}))
    return f"(SELECT DISTINCT {selected} {everyone.where(*tests, f'{everyone.column(names[0])} IS NOT NULL')})"


def _every_step(rows: Rows, step: Step) -> str:
    if not (rows.window and rows.window.start):
        raise BadQuery("empty_groups by time needs a window with a start.")
    start, end = rows.window.start, min(rows.window.end or clock.now(), clock.now())
    if (end - start).days > LONGEST_FILLED_DAYS:
        raise BadQuery(f"empty_groups by time covers {LONGEST_FILLED_DAYS:,} days at most.")
    sql, local = rows.statement, rows.statement.local("moment")
    moments = f"range({sql.bind(start)}, {sql.bind(max(start, end))}, INTERVAL 15 MINUTE) moments(moment)"
    selected = STEPS[step][0].format(local=local, utc="moment")
    return f'(SELECT DISTINCT {selected} AS "{step}" FROM {moments} WHERE {" AND ".join(rows.hours(local)) or "TRUE"})'


def _stacked(statement: Statement, own: Grouped, other: Grouped, *windows: Period) -> str:
    statement.columns.insert(0, PERIOD)
    labels = [statement.bind(period_told(window)) for window in windows]
    parts = zip(labels, (own, other), strict=True)
    return " UNION ALL ".join(f"SELECT {label} AS {PERIOD.name}, * FROM ({part.text})" for label, part in parts)


def _side_by_side(statement: Statement, own: Grouped, other: Grouped, window: Period, compare: Period) -> str:
    selected = [(each, f'coalesce(own."{each.name}", other."{each.name}")') for each in own.groups]
    for column, _, blank in own.figures:
        now, then = (f'coalesce({side}."{column.name}", {blank})' for side in ("own", "other"))
        selected += [
            (_variant(column, "", f"{column.label} {period_told(window)}"), now),
            (_variant(column, "compared:", f"{column.label} {period_told(compare)}"), then),
        ]
        if column.type in NUMERIC:
            selected.append((_variant(column, "change:", "Change"), f"{now} - {then}"))
        if column.type in NUMERIC and column.type is not Type.RATE:
            relative = _variant(column, "change_percent:", "Change in percent", type=Type.RATE, unit="")
            selected.append((relative, f"100 * ({now} - {then}) / nullif(abs({then}), 0)"))
    statement.columns = [column for column, _ in selected]
    same = " AND ".join(f'own."{each.name}" IS NOT DISTINCT FROM other."{each.name}"' for each in own.groups)
    columns = ", ".join(f'{sql} AS "{column.name}"' for column, sql in selected)
    return f"SELECT {columns} FROM ({own.text}) own FULL JOIN ({other.text}) other ON {same or 'TRUE'}"


def _variant(column: Column, prefix: str, label: str, **changes: object) -> Column:
    return column.model_copy(update={"name": prefix + column.name, "label": label, **changes})
