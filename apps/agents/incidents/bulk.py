"""Writing to many rows in few queries."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model, QuerySet

from apps.estate.identity import KEYS_PER_QUERY


def update_all(rows: QuerySet[Any], column: str, keys: Iterable[Any], **changes: object) -> None:
    """The rows whose `column` is among `keys`, however many keys there are."""
    ordered = sorted(set(keys))
    for start in range(0, len(ordered), KEYS_PER_QUERY):
        rows.filter(**{f"{column}__in": ordered[start : start + KEYS_PER_QUERY]}).update(**changes)


def update_each(rows: Sequence[Model], fields: list[str]) -> None:
    """As an upsert, which is many times quicker than the CASE that `bulk_update` builds."""
    if rows:
        target = ["pk"] if connection.features.supports_update_conflicts_with_target else None
        type(rows[0])._default_manager.bulk_create(
            rows, batch_size=500, update_conflicts=True, update_fields=fields, unique_fields=target
        )
