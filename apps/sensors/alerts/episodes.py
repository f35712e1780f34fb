"""Stored alerts, put back together as episodes with a start and an end."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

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
    its_resolution = Q(clears=True, qualifier=OuterRef("qualifier"), occurred_at__gte=OuterRef("occurred_at"))
    next_episode = Q(clears=False, occurred_at__gt=OuterRef("occurred_at"))  # if the resolution was never sent
    endings = same_alert.filter(its_resolution | next_episode).order_by("occurred_at").values("occurred_at")
    was_seen_firing = Exists(same_alert.filter(clears=False, qualifier=OuterRef("qualifier")))
    return (
        Observation.objects.filter(source=Source.ALERTMANAGER, occurred_at__lte=end)
        .filter(Q(clears=False) | ~was_seen_firing)
        .annotate(ended_at=Subquery(endings[:1]))
        .filter(Q(ended_at=None) | Q(ended_at__gte=start))
        .annotate(is_over=Q(ended_at__isnull=False))
        .order_by("is_over", "-occurred_at", "key")
        .values("data", "qualifier", "occurred_at", "ended_at")
    )


def as_episode(row: dict[str, Any]) -> Episode:
    started_at = row["occurred_at"]
    with suppress(ValueError):  # the qualifier is the start, where the sender gave one
        started_at = min(started_at, datetime.fromisoformat(row["qualifier"]))
    return Episode(**row["data"], started_at=started_at, ended_at=row["ended_at"])
