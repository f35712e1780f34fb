"""From a query to its statement."""

# ruff: noqa: S608

from apps.queries.answers import Column
from apps.queries.datasets import CURRENCY, NUMERIC, Dataset, Type, dataset_named
from apps.queries.query import BadQuery, Query
from apps.queries.sql.columns import column_of, order_of, with_companions
from apps.queries.sql.figures import figures
from apps.queries.sql.rows import Rows
from apps.queries.sql.statement import Statement

GROUPS = Column(name="groups", label="How many", type=Type.WHOLE, is_measure=True)


def statement_of(query: Query) -> Statement:
    """Raises BadQuery, and SourceUnavailable if the estate lacks a field that is asked about."""
    statement, dataset = Statement(), dataset_named(query.dataset)
    text = figures(statement, dataset, query) if query.measures else _list(statement, dataset, query)
    statement.text = f"{text} LIMIT {query.limit}" if query.limit else text
    if query.count_groups:
        groups = [f'"{name}"' for name in (*query.group_by, query.per) if name]  # one may have several currencies
        statement.text = f"SELECT count(*) FROM (SELECT DISTINCT {', '.join(groups)} FROM ({statement.text}))"
        statement.columns = [GROUPS]
    if query.average_groups:
        _average(statement)
    return statement


def _average(statement: Statement) -> None:
    figures = [each for each in statement.columns if each.is_measure]
    if stray := next((each for each in figures if each.type not in NUMERIC), None):
        raise BadQuery(f"There is no mean of {stray.name}, which is of the type {stray.type}.")
    by = [each for each in statement.columns if each.name == CURRENCY]
    selected = [*(each.name for each in by), *(f'avg("{each.name}")' for each in figures), "count(*)"]
    statement.text = f"SELECT {', '.join(selected)} FROM ({statement.text}) GROUP BY ALL ORDER BY ALL"
    means = [each.model_copy(update={"type": Type.NUMBER}) if each.type is Type.WHOLE else each for each in figures]
    statement.columns = [*by, *means, GROUPS]


def _list(statement: Statement, dataset: Dataset, query: Query) -> str:
    rows, ordered = Rows(statement, dataset, query.window), [each.by for each in query.order]
    names = with_companions(dataset, [*(query.fields or dataset.shown), *ordered])
    if any(dataset.field_named(name).type is Type.MONEY for name in names) and CURRENCY not in names:
        names.append(CURRENCY)
    statement.columns = [column_of(dataset.field_named(name)) for name in names]
    asked = {*query.fields, *ordered}
    selected = ", ".join(f'{rows.column(name, may_lack=name not in asked)} AS "{name}"' for name in names)
    ranked = [f"{rows.column(ordered[0])} IS NOT NULL"] if ordered and query.limit else []
    newest = [f'"{dataset.time}" DESC'] if dataset.time in names else []
    found = f"SELECT {selected} {rows.where(*rows.asked_for(query), *ranked)}"
    return f"SELECT * FROM ({found}) {order_of(statement, query, newest)}"
