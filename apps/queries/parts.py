"""A query's reading, part by part, each with the query that is left without it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError

from apps.core import wording
from apps.queries.datasets import Dataset, dataset_named
from apps.queries.query import Query
from apps.queries.sentences.parts import filter_told, filters_told, period_told, related_told, window_told
from apps.queries.sentences.reading import group_said, having_told, said


class Part(NamedTuple):
    text: str
    without: Query | None  # None for a part that the others rest on


def parts_of(query: Query) -> list[Part]:
    """Raises BadQuery."""
    dataset = dataset_named(query.dataset)
    subject = wording.listed(said(dataset, name) for name in query.measures)
    first = Part(f"{dataset.noun[1]}: {subject}" if query.measures not in ([], ["count"]) else dataset.noun[1], None)
    return [first, *(Part(text, _edited(query, changes)) for text, changes in _removals(dataset, query))]


def _removals(dataset: Dataset, query: Query) -> Iterator[tuple[str, dict[str, Any]]]:
    def less(name: str, item: object) -> dict[str, Any]:
        return {name: [each for each in getattr(query, name) if each is not item]}

    yield from ((filter_told(dataset, each), less("filters", each)) for each in query.filters)
    if query.any_of:
        yield " or ".join(filters_told(dataset, each) for each in query.any_of), {"any_of": []}
    yield from ((related_told(each), less("related", each)) for each in query.related)
    if query.window:
        yield window_told(dataset, query.window), {"window": None, "compare": None}
    if query.compare:
        yield f"against {period_told(query.compare).removeprefix('on ')}", {"compare": None}
    for name in filter(None, (query.per, *query.group_by)):
        unordered = {"order": [each for each in query.order if each.by != name]}
        yield (
            f"by {group_said(dataset, name)}",
            unordered | ({"per": None} if name == query.per else less("group_by", name)),
        )
    yield from _removals_of_results(dataset, query)


def _removals_of_results(dataset: Dataset, query: Query) -> Iterator[tuple[str, dict[str, Any]]]:
    if query.having:
        yield having_told(query), {"having": []}
    if query.share:
        yield f"the share {filters_told(dataset, query.share)}", {"share": [], "order": []}
    if query.count_groups or query.average_groups:
        yield "counted" if query.count_groups else "averaged", {"count_groups": False, "average_groups": False}
    for each in query.order:
        yield f"{'highest' if each.descending else 'lowest'} {said(dataset, each.by)} first", {"order": []}
    if query.limit:
        yield f"the first {query.limit:,}", {"limit": None}


def _edited(query: Query, changes: dict[str, Any]) -> Query | None:
    try:
        return Query.model_validate(dict(query) | changes)
    except ValidationError:
        return None
