"""A whole query in plain words, so that its asker can see how it was understood."""

from apps.core import wording
from apps.queries.datasets import Aggregate, Dataset, Field, Type, dataset_named
from apps.queries.query import Filter, Op, Order, Query
from apps.queries.sentences.parts import OPS, Names, filters_told, period_told, rows_told, value_told
from apps.queries.sql.columns import heading
from apps.queries.sql.filters import typed

DERIVED = {"compared": "earlier {}", "change": "change in {}", "change_percent": "percentage change in {}"}


def reading_of(query: Query, names: Names | None = None) -> str:
    """It reads nothing from the estate. Raises BadQuery."""
    dataset = dataset_named(query.dataset)
    rows = rows_told(query, names)
    if not query.measures:
        shown = wording.listed(dataset.field_named(name).said for name in query.fields)
        parts = [f"{shown} of {rows}" if shown else f"list of {rows}"]
    else:
        figures = wording.listed(
            "number" if name == Aggregate.COUNT else said(dataset, name) for name in query.measures
        )
        parts = [f"{figures} {'of' if Aggregate.COUNT in query.measures else 'for'} {rows}"]
    if query.share:
        parts.append(f"and the share {filters_told(dataset, query.share, names)}")
    if groups := groups_told(query):
        parts.append(f"by {groups}{', with those that have none' * query.empty_groups}")
    if query.share_of_total:
        parts.append("with each one's share of the total")
    if query.compare:
        parts.append(f"against the same {period_told(query.compare)}")
    if query.having:
        parts.append(f"only {having_told(query)}")
    parts += [_order_told(dataset, each) for each in query.order]
    if query.limit:
        parts.append(f"the first {query.limit:,}" if query.limit > 1 else "the first only")
    if query.count_groups:
        parts.append("counted")
    if query.average_groups:
        parts.append("averaged")
    return f"{heading(', '.join(parts))}."


def said(dataset: Dataset, column: str) -> str:
    """What any column of an answer is called in a sentence."""
    prefix, _, measure = column.partition(":")
    if measure and prefix in DERIVED:
        return DERIVED[prefix].format(said(dataset, measure))
    if measure or column == Aggregate.COUNT or any(each.name == column for each in dataset.measures):
        return dataset.measure_named(column).said
    return dataset.reach[column][1].said if column in dataset.reach else column.replace("_", " ")


def groups_told(query: Query) -> str:
    dataset = dataset_named(query.dataset)
    return wording.listed(group_said(dataset, name) for name in (query.per, *query.group_by) if name)


def group_said(dataset: Dataset, name: str) -> str:
    """A key goes by what it is the key of."""
    field = dataset.reach[name][1] if name in dataset.reach else None
    return said(dataset, field.shown_with if field and field.shown_with in dataset.reach and not field.is_key else name)


def having_told(query: Query) -> str:
    dataset = dataset_named(query.dataset)
    return f"with {wording.listed(_threshold_told(dataset, each) for each in query.having)}"


def _threshold_told(dataset: Dataset, wanted: Filter) -> str:
    name = wanted.field.removeprefix("compared:").removeprefix("change:")
    is_rate = name == "share" or name.startswith("change_percent:")
    kind = Type.RATE if is_rate else Type.NUMBER if name == "part" else dataset.type_of(dataset.measure_named(name))
    values = [typed(Field(name, kind, ""), value) for value in wanted.values]
    told = [value_told(value, Type.NUMBER if kind is Type.MONEY else kind) for value in values]
    if kind is Type.WHOLE and told and wanted.op not in (Op.IS, Op.IS_NOT) and ":" not in wanted.field:
        return f"{OPS[wanted.op]} {' and '.join(told)} {said(dataset, wanted.field)}"
    return f"{said(dataset, wanted.field)} {OPS[wanted.op].removeprefix('is ')} {' and '.join(told)}".strip()


def _order_told(dataset: Dataset, order: Order) -> str:
    return f"in {'descending ' * order.descending}order of {said(dataset, order.by)}"
