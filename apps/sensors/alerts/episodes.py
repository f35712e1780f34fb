"""Stored alerts, put back together as episodes with a start and an end."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When

from apps.estate.facts.shapes import Row
from apps.sensors.conditions import Source
from apps.sensors.models import Observation


class Episode(Row):
    name: str
    severity: str
    started_at: datetime
    ended_at: datetime | None
    labels: dict[str, str]
    annotations: dict[str, str]


def episodes_between(start: datetime, end: datetime) -> QuerySet[Any, Any]:
    """One row for each episode that overlaps the window, as things stood at its end. Those still firing come first."""
    same_alert = Observation.objects.filter(subject_ref=OuterRef("subject_ref"), occurred_at__lte=end)
    # Its resolution, or the next episode if that was never sent.
    endings = same_alert.filter(pk__gt=OuterRef("pk")).order_by("pk").values("occurred_at")
    was_seen_firing = Exists(same_alert.filter(clears=False, qualifier=OuterRef("qualifier"), pk__lt=OuterRef("pk")))
    ended_at = Case(When(clears=True, then="occurred_at"), default=Subquery(endings[:1]))
    return (
        Observation.objects.filter(source=Source.ALERTMANAGER, occurred_at__lte=end)
        .filter(Q(clears=False) | ~was_seen_firing)
        .annotate(ended_at=ended_at)
        .filter(Q(ended_at=None) | Q(ended_at__gte=start))
        .annotate(is_over=Q(ended_at__isnull=False))
        .order_by("is_over", "-occurred_at", "key")
        .values("data", "qualifier", "clears", "occurred_at", "ended_at")
    )


def as_episode(row: dict[str, Any]) -> Episode:
    started_at = row["occurred_at"]
    if row["clears"]:  # only its end was seen, and the qualifier is its start, where the sender gave one
        with suppress(ValueError):
            started_at = min(started_at, datetime.fromisoformat(row["qualifier"]))
    return Episode(**row["data"], started_at=started_at, ended_at=row["ended_at"])
