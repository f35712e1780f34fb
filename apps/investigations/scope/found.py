"""A report's subject in a query's terms, and back."""

from collections.abc import Iterator
from typing import Any

from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.queries.datasets import dataset_named
from apps.queries.query import Filter, Op, Period

# A scope's fields that datasets have under the same name.
SHARED = ("serial_number", "tid", "mid", "config_type", "template_id", "package_id", "wave", "rule_id", "checkpoint")
SHARED_OF_PAYMENTS = ("channel", "response_code")


def named_in(scope: Scope) -> dict[str, Any]:
    named = {name: value for name in (*SHARED, *SHARED_OF_PAYMENTS) if (value := getattr(scope, name)) is not None}
    if scope.serial_number:
        named.pop("tid", None)
    return named | {"mid" if name == "merchant_id" else name: value for name, value in scope.segment.items()}


def filters_of(scope: Scope, dataset: str) -> list[Filter]:
    reach = dataset_named(dataset).reach
    filters = [Filter(field=name, values=[value]) for name, value in named_in(scope).items() if name in reach]
    name, _, value = scope.segment.get("excluding", "").partition("=")
    return filters + ([Filter(field=name, op=Op.IS_NOT, values=[value])] if name in reach else [])


def window_of(scope: Scope) -> Period | None:
    return Period(start=scope.start, end=scope.end) if scope.start and scope.end else None


def values_in(report: Report, tool: str, *names: str) -> dict[str, str | int]:
    """The first value that the results of `tool`, or of any tool, give for each name."""
    found: dict[str, str | int] = {}
    for entry in report.evidence:
        for name, value in _pairs(entry.result) if tool in ("", entry.tool) else ():
            if name in names and isinstance(value, str | int):
                found.setdefault(name, value)
    return found


def _pairs(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _pairs(inner)
