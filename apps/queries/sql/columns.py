"""An answer's columns, and their order."""

from collections.abc import Sequence

from apps.core import wording
from apps.estate.dialect.currency import settlement_currency
from apps.queries.answers import Column
from apps.queries.datasets import CURRENCY, KEYS, Aggregate, Dataset, Field, Measure, Type
from apps.queries.query import BadQuery, Query, Step
from apps.queries.sql.statement import Statement

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def with_companions(dataset: Dataset, names: Sequence[str]) -> list[str]:
    pairs = [(name, dataset.field_named(name).shown_with) for name in names]
    return list(dict.fromkeys(name for pair in pairs for name in pair if name in dataset.reach))


def column_of(field: Field) -> Column:
    return Column(name=field.name, label=heading(field.said), type=field.type, unit=field.unit, link=field.link)


def measure_column(dataset: Dataset, measure: Measure) -> Column:
    is_amount = measure.field and measure.aggregate not in (Aggregate.DISTINCT, Aggregate.RATE)
    unit = dataset.field_named(measure.field).unit if is_amount else ""
    label = heading(measure.said)
    return Column(name=measure.name, label=label, type=dataset.type_of(measure), unit=unit, is_measure=True)


def heading(said: str) -> str:
    return said[:1].upper() + said[1:]


def order_of(statement: Statement, query: Query, usual: Sequence[str] = ()) -> str:
    """Ties are broken, so that the same rows always give the same answer. Amounts rank within their own currency."""
    columns = {column.name: column for column in statement.columns}
    if unknown := next((each.by for each in query.order if each.by not in columns), None):
        raise BadQuery(f"The answer has no column {unknown!r} to order by. It has {wording.listed(columns)}.")
    # Rows that lead to no terminal or merchant are many of them together, and so never the leader.
    keys = [f'"{name}" IS NULL' for name in query.group_by if query.order and name in KEYS.values() and name in columns]
    for each in query.order:
        if columns[each.by].type is Type.MONEY:
            keys += [f"{CURRENCY} IS DISTINCT FROM {statement.bind(settlement_currency())}", CURRENCY]
        keys.append(f"{_sorted_by(each.by)} {'DESC' if each.descending else 'ASC'} NULLS LAST")
    order = ", ".join([*keys, *usual, *(_sorted_by(name) for name in columns if not columns[name].is_measure)])
    return order and f"ORDER BY {order}"


def _sorted_by(name: str) -> str:
    return f"list_position({WEEKDAYS}, {name})" if name == Step.WEEKDAY else f'"{name}"'
