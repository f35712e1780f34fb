"""Why an answer may be smaller than its asker thinks, so that "none" is not read as "nothing happened"."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from apps.core import clock, wording
from apps.estate import standing, visibility
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.extracts.shapes import Computed, Copied
from apps.estate.facts.records import OF_THE_ESTATE, SLACK
from apps.queries.answers import Cell
from apps.queries.datasets import KEYS, MERCHANTS, TERMINALS, Dataset, Field, Type, all_datasets, dataset_named
from apps.queries.query import MOST_PARTS, Filter, Op, Query
from apps.queries.sql.statement import Statement

ALWAYS_RECORDED = "stores"  # a count, so every merchant that the MMS knows has it


def outside_the_records(query: Query, statement: Statement) -> str:
    """A clause for the headline, if a window reaches back before the estate's oldest row or lies ahead of the clock."""
    dataset, windows = dataset_named(query.dataset), [each for each in (query.window, query.compare) if each]
    if not (starts := [each.start for each in windows if each.start and each.field in (None, dataset.time)]):
        return ""
    if max(starts) > clock.now() and not dataset.looks_ahead:
        return "that time has not come yet"
    begin = min(filter(None, map(_begin_of, statement.own)), default=None)
    if not begin or begin - min(starts) <= SLACK:
        return ""
    if (end := max(each.end or begin for each in windows)) < begin:  # a table may be young, and its zero still true
        OF_THE_ESTATE.lack(min(starts), end)
    return f"the records go back only {'part of the way' if visibility.is_limited() else f'to {wording.day(begin)}'}"


def _begin_of(extract: Copied | Computed) -> datetime | None:
    with suppress(SourceUnavailable), standing.watching(), explaining_failures():
        return extract.begins()
    return None


def unknown_values(query: Query, rows_of: Callable[[Query], list[list[Cell]]]) -> Iterator[str]:
    """Of the values by which terminals or merchants were picked, those that none of them has."""
    dataset = dataset_named(query.dataset)
    for wanted in query.filters:
        holder, field = dataset.reach[wanted.field]
        register = _register_of(holder, field)
        if not register or wanted.op is not Op.IS or field.type is not Type.TEXT or field.values:
            continue
        among = [Filter(field=field.name, values=wanted.values)]
        found = rows_of(Query(dataset=register.name, filters=among, measures=["count"], group_by=[field.name]))
        known = {str(row[0]).lower() for row in found}
        if missing := [str(value) for value in wanted.values if str(value).lower() not in known]:
            values = wording.listed((f"“{wording.printable(value)}”" for value in missing[:3]), "or")
            yield f"{values} is no known {field.said}"


def unplaced(query: Query, rows_of: Callable[[Query], list[list[Cell]]]) -> Iterator[str]:
    """Rows that lead to no terminal, or to no record of a merchant, have none of its attributes, and go unseen."""
    dataset, key = dataset_named(query.dataset), KEYS[TERMINALS]
    if key in dataset.own and dataset.own[key].via:
        theirs = {name for name, (holder, _) in dataset.reach.items() if holder.name == TERMINALS}
        if count := _count_without(query, theirs, key, rows_of):
            yield f"the TID of {count:,} {dataset.noun[count != 1]} leads to no terminal, so this may miss some"
    if dataset.name == MERCHANTS and (records := _records_tested(query)):
        counted = Query(dataset=records.name, filters=query.filters, measures=["count", "merchants"])
        [[everyone, linked]] = rows_of(counted)
        if more := int(everyone or 0) - int(linked or 0):
            yield f"the MMS has {more:,} more whose MID it does not hold, which makes {int(everyone or 0):,}"
    elif dataset.name == MERCHANTS:
        recorded = {each.name for each in dataset.fields if each.via and each.name != "area"}
        if count := _count_without(query, recorded, ALWAYS_RECORDED, rows_of):
            yield f"the MMS has no single record of {wording.count(count, 'MID')}, so this may miss some"


def _records_tested(query: Query) -> Dataset | None:
    """The dataset of the MMS's own records, if merchants are picked by nothing else."""
    joins = [dataset_named(query.dataset).field_named(each.field).via for each in query.filters]
    if query.any_of or query.related or query.group_by or query.window or any(f.op is not Op.IS for f in query.filters):
        return None
    fitting = (each for each in all_datasets().values() if all(join and join.rows is each.rows for join in joins))
    return next(fitting, None) if joins else None


def _count_without(query: Query, fields: set[str], link: str, rows_of: Callable[[Query], list[list[Cell]]]) -> int:
    """How many of the query's rows lack `link`, if it picks or groups them by any of `fields`."""
    others = [each for each in query.filters if each.field not in fields]
    any_of = [] if any(each.field in fields for part in query.any_of for each in part) else query.any_of
    if (others, any_of) == (query.filters, query.any_of) and fields.isdisjoint(query.group_by):
        return 0
    filters = [*others[: MOST_PARTS - 1], Filter(field=link, op=Op.EMPTY)]
    rows = rows_of(
        Query(dataset=query.dataset, filters=filters, any_of=any_of, window=query.window, measures=["count"])
    )
    return sum(int(row[-1] or 0) for row in rows)


def _register_of(holder: Dataset, field: Field) -> Dataset | None:
    """The terminals or the merchants, if the field is theirs, even where another dataset borrows it."""
    if keyed := next((name for name, key in KEYS.items() if key == field.name), None):
        return dataset_named(keyed)
    candidates = map(dataset_named, KEYS) if field.via and holder.name not in KEYS else [holder]
    return next((each for each in candidates if each.name in KEYS and field.name in each.own), None)
