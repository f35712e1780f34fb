"""Explore's pickers: a query as form fields, and back. What they cannot express rides along unchanged."""

from collections.abc import Iterator
from datetime import datetime
from itertools import zip_longest
from typing import Any

from django.http import QueryDict

from apps.core import clock
from apps.queries.datasets import Dataset, Type, all_datasets, dataset_named
from apps.queries.query import Filter, Op, Query, Step

OPS = {op: op.replace("_", " ") for op in Op} | {Op.EMPTY: "has no value", Op.NOT_EMPTY: "has a value"}
STEPS = {step: step.replace("_", " ") for step in Step}
OF_FIGURES = ("group_by", "per", "having", "share", "compare", "empty_groups", "count_groups", "average_groups")
SEPARATOR = ";"  # names and amounts hold commas


def picked(form: QueryDict, earlier: Query | None) -> dict[str, Any]:
    """To be validated as a Query. Another dataset starts afresh."""
    if not earlier or form.get("dataset") != earlier.dataset:
        return {"dataset": form.get("dataset", ""), "measures": ["count"]}
    query = earlier.model_dump(mode="json", exclude_defaults=True)
    edges = {edge: form.get(edge) or None for edge in ("start", "end")}
    window = {name: value for name, value in (query.get("window", {}) | edges).items() if value}
    query |= {
        "filters": list(_filters(form)),
        "window": window or None,
        "measures": _chosen(form, "measures"),
        "group_by": _chosen(form, "group_by"),
        "per": form.get("per") or None,
        "order": [{"by": by, "descending": form.get("direction") != "rising"} for by in _chosen(form, "order")],
        "limit": form.get("limit") or None,
    }
    unused = ["fields"] if query["measures"] else list(OF_FIGURES)
    if query["measures"] and not (query["group_by"] or query["per"]):
        unused += ["empty_groups", "count_groups", "average_groups", "order"]
    return {name: value for name, value in query.items() if name not in unused and (name != "compare" or window)}


def _chosen(form: QueryDict, name: str) -> list[str]:
    return list(dict.fromkeys(filter(None, form.getlist(name))))


def _filters(form: QueryDict) -> Iterator[dict[str, Any]]:
    for field, op, text in zip_longest(*map(form.getlist, ("field", "op", "values")), fillvalue=""):
        if field:
            values = [] if op in (Op.EMPTY, Op.NOT_EMPTY) else [each.strip() for each in text.split(SEPARATOR)]
            yield {"field": field, "op": op, "values": list(filter(None, values))}


def pickers_of(query: Query) -> dict[str, Any]:
    """Each list ends in an empty picker, by which it grows. Raises BadQuery."""
    dataset = dataset_named(query.dataset)
    fields = {name: field.said for name, (_, field) in dataset.reach.items()}
    measures = _measures(dataset) | {name: dataset.measure_named(name).said for name in query.measures}
    grouped = {name: fields.get(name, name) for name in filter(None, (query.per, *query.group_by))}
    orders = {name: measures[name] for name in query.measures} | grouped if query.measures else fields
    window = query.window
    return {
        "datasets": {name: each.noun[1] for name, each in all_datasets().items()},
        "dataset": dataset,
        "fields": fields,
        "ops": OPS,
        "filters": [*((each.field, each.op, _typed(each)) for each in query.filters), ("", Op.IS, "")],
        "words": {
            name: list(field.values) or (["true", "false"] if field.type is Type.FLAG else [])
            for name, (_, field) in dataset.reach.items()
        },
        "start": _on_the_wall(window.start if window else None),
        "end": _on_the_wall(window.end if window else None),
        "measures": measures,
        "measured": [*query.measures, ""],
        "grouped": [*query.group_by, ""],
        "steps": STEPS if dataset.time else {},
        "orders": orders | {each.by: orders.get(each.by, each.by) for each in query.order},
        "order": query.order[0] if query.order else None,
    }


def _measures(dataset: Dataset) -> dict[str, str]:
    amounts = [
        each for each in dataset.fields if each.type in (Type.MONEY, Type.NUMBER, Type.WHOLE) and not each.is_key
    ]
    names = [
        "count",
        *(each.name for each in dataset.measures),
        *(f"{how}:{each.name}" for each in amounts for how in ("sum", "avg", "min", "max")),
        *(f"distinct:{key}" for key in ("serial_number", "mid") if key in dataset.reach),
    ]
    return {name: dataset.measure_named(name).said for name in names} | {"count": f"number of {dataset.noun[1]}"}


def _typed(wanted: Filter) -> str:
    return f"{SEPARATOR} ".join(str(each).lower() if isinstance(each, bool) else str(each) for each in wanted.values)


def _on_the_wall(moment: datetime | None) -> str:
    return clock.local(moment).replace(tzinfo=None).isoformat(timespec="seconds").removesuffix(":00") if moment else ""
