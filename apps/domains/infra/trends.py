"""Raises `infra.trend` for a level heading for its limit, or a state that keeps dropping, until that stops."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Max

from apps.core import clock
from apps.core.periodic import Postponed, periodic
from apps.core.redaction import redact_text
from apps.estate.errors import SourceUnavailable
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation
from apps.sensors.observing import Sighting, observe
from apps.sensors.prometheus.client import Grid, QueryFailed, connected
from apps.sensors.prometheus.readings import (
    HISTORY_STEP,
    Episode,
    episodes_in,
    history_grid,
    is_at_fault,
    trend_of,
    window_grid,
)
from apps.sensors.prometheus.signals import Signal, signals

log = logging.getLogger(__name__)

CONFIRMED_OVER = 2  # steps of the history
CLEARED_AFTER, RECURRENCE_CLEARED_AFTER = 20, 120
RECURS_WITHIN = timedelta(days=1)  # as a leak does after each collection: it is one trouble, and stands for longer
FEWEST_DROPS, DROPS_WITHIN = 3, timedelta(hours=2)
LONGEST_SUBJECT = 128


@periodic(every=timedelta(minutes=5), name="sensors.sweep_trends")
def sweep_trends() -> None:
    if not settings.PROMETHEUS_URL:
        return
    now = clock.now()
    try:
        watched = signals()
        histories = dict(_histories(watched, now))
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
    latest = _latest_observations()
    # An unread signal clears nothing. One that is no longer watched does.
    over = {
        subject: last
        for subject, last in latest.items()
        if not last.clears and (last.data["signal"] in histories or last.data["signal"] not in watched)
    }
    sightings = []
    for name, series in histories.items():
        for instance, history in series.items():
            subject = _subject(name, instance)
            if subject in over:
                if _persists(watched[name], history, now, _has_recurred(over[subject])):
                    del over[subject]
            elif data := _confirmed_trend(watched[name], history, now):
                data |= {"signal": name, "title": watched[name].title, "instance": instance}
                sightings.append(_change(subject, latest.get(subject), now, data))
    sightings += [replace(_change(subject, last, now, last.data), clears=True) for subject, last in over.items()]
    observe(Source.PROMETHEUS, sightings)


def _histories(watched: dict[str, Signal], now: datetime) -> Iterator[tuple[str, dict[str, list[float]]]]:
    with connected() as prometheus:
        for name, signal in watched.items():
            try:
                yield name, prometheus.series(signal.query, history_grid(now) if signal.limit else _state_grid(now))
            except QueryFailed as failure:
                log.warning("No trend is known for %s: %s.", name, failure)


def _latest_observations() -> dict[str, Observation]:
    trends = Observation.objects.filter(source=Source.PROMETHEUS, kind=Kind.TREND)
    last_ids = list(trends.values("subject_ref").annotate(last=Max("id")).values_list("last", flat=True))
    return {row.subject_ref: row for row in trends.filter(id__in=last_ids)}


def _confirmed_trend(signal: Signal, history: list[float], now: datetime) -> dict[str, object]:
    if not (limit := signal.limit):
        drops = _drops(signal, history, now)
        return {"drops": len(drops), "dropping_since": drops[0].began_at} if len(drops) >= FEWEST_DROPS else {}
    trend = trend_of(history, now, limit)
    if trend and trend_of(history[:-CONFIRMED_OVER], now - CONFIRMED_OVER * HISTORY_STEP, limit):
        return trend.model_dump() | {"limit": limit, "unit": signal.unit}
    return {}


def _has_recurred(raised: Observation) -> bool:
    earlier = Observation.objects.filter(source=Source.PROMETHEUS, kind=Kind.TREND, subject_ref=raised.subject_ref)
    return earlier.filter(clears=True, occurred_at__gt=raised.occurred_at - RECURS_WITHIN).exists()


def _persists(signal: Signal, history: list[float], now: datetime, has_recurred: bool) -> bool:
    """A level that has arrived at its limit no longer rises, and is no better for that."""
    if not signal.limit:
        return bool(_drops(signal, history, now))
    steps = RECURRENCE_CLEARED_AFTER if has_recurred else CLEARED_AFTER
    return is_at_fault(signal, history[-1]) or any(
        trend_of(history[: len(history) - back], now, signal.limit) for back in range(steps)
    )


def _state_grid(now: datetime) -> Grid:
    return window_grid(now - DROPS_WITHIN, now)


def _drops(signal: Signal, values: list[float], now: datetime) -> list[Episode]:
    return episodes_in(signal, values, _state_grid(now))


def _subject(name: str, instance: str) -> str:
    whole = f"{name} {redact_text(instance)}".strip()
    return whole if len(whole) <= LONGEST_SUBJECT else f"{name} {hashlib.sha256(whole.encode()).hexdigest()}"


def _change(subject: str, last: Observation | None, now: datetime, data: dict[str, object]) -> Sighting:
    return Sighting(
        kind=Kind.TREND,
        subject_type=SubjectType.METRIC,
        subject_ref=subject,
        episode=f"after {last.pk if last else 0}",
        occurred_at=now,
        data=data,
    )
