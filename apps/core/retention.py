"""Deleting old rows, a little at a time."""

from typing import Any

from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet

BATCH = 1000
MOST_BATCHES = 200  # the rest waits for the next run, so that no worker is held for long


def prune(rows: QuerySet[Any], oldest_first: str, batch: int = BATCH) -> int:
    """Delete those of `rows` that no other record protects, and return how many. `oldest_first` must be indexed."""
    expendable, deleted = rows.filter(*(~reference for reference in _protections(rows.model))), 0
    for _ in range(MOST_BATCHES):
        ids = list(expendable.order_by(oldest_first).values_list("pk", flat=True)[:batch])
        if ids:
            with transaction.atomic():
                deleted += expendable.filter(pk__in=ids).only("pk").delete()[1].get(rows.model._meta.label, 0)
        if len(ids) < batch:
            break
    return deleted


def _protections(model: type[models.Model]) -> list[Exists]:
    """Any reference from another app protects a row. Its own app's are parts of it, unless they say otherwise."""
    references = [
        field
        for field in model._meta.get_fields(include_hidden=True)
        if isinstance(field, models.ManyToOneRel)
        and (field.field.model._meta.app_label != model._meta.app_label or field.on_delete is models.PROTECT)
    ]
    return [
        Exists(reference.field.model._base_manager.filter(**{reference.field.name: OuterRef("pk")}))
        for reference in references
    ]
