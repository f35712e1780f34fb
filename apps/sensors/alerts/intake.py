"""From a posted body to stored observations. It reads nothing of the estate, which may be what is down."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Max

from apps.core import clock
from apps.core.redaction import redact
from apps.estate.identity import having
from apps.sensors.alerts.payloads import Alert, BadBody, digest, read_batch
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation
from apps.sensors.observing import Sighting, observations_of, store
from apps.sensors.refusals import count_refusals

TOLERATED_SKEW = timedelta(minutes=5)
LONGEST_NAME = 200
UNDATED = "undated"


@dataclass(frozen=True)
class Receipt:
    accepted: int  # stored now, or before
    set_aside: dict[str, int]


def take_alerts(body: bytes) -> Receipt:
    """Returns once they are stored. Raises BadBody, or the database's own error."""
    try:
        batch = read_batch(body)
    except BadBody as bad:
        count_refusals(Source.ALERTMANAGER, {bad.reason: 1})
        raise
    now = clock.now()
    store(observations_of(Source.ALERTMANAGER, _sightings(batch.alerts, now), are_redacted=True))
    skewed = sum(bool(alert.starts_at and alert.starts_at > now + TOLERATED_SKEW) for alert in batch.alerts)
    count_refusals(Source.ALERTMANAGER, batch.set_aside + Counter(clock_skew=skewed, truncated=batch.truncated))
    return Receipt(len(batch.alerts), dict(batch.set_aside))


def _sightings(alerts: list[Alert], now: datetime) -> list[Sighting]:
    # With no estate to vouch for a doubtful number, it is masked.
    texts = redact([(alert.labels, alert.annotations) for alert in alerts])
    latest = _latest_undated({digest(alert.fingerprint) for alert in alerts if not alert.episode})
    sightings = []
    for alert, (labels, annotations) in zip(alerts, texts, strict=True):
        subject = digest(alert.fingerprint)
        last_id, last_cleared = latest.get(subject, (0, None))
        if alert.episode or alert.resolved != last_cleared:
            sightings.append(
                Sighting(
                    kind=Kind.ALERT,
                    subject_type=SubjectType.ALERT,
                    subject_ref=subject,
                    qualifier=alert.episode or UNDATED,
                    clears=alert.resolved,
                    episode=alert.episode or f"after {last_id}",
                    occurred_at=_occurred_at(alert, now),
                    data=_data(labels, annotations),
                )
            )
    return sightings


def _latest_undated(subjects: set[str]) -> dict[str, tuple[int, bool]]:
    """With no start to tell its episodes apart, an alert is news only when its status changes."""
    undated = Observation.objects.filter(kind=Kind.ALERT, qualifier=UNDATED).values("subject_ref")
    last_ids = [row["last"] for row in having(undated.annotate(last=Max("id")), "subject_ref", subjects)]
    rows = having(Observation.objects.values_list("subject_ref", "id", "clears"), "id", last_ids)
    return {subject: (last_id, clears) for subject, last_id, clears in rows}


def _occurred_at(alert: Alert, now: datetime) -> datetime:
    """Never in the future, and an end never before its start."""
    began = min(alert.starts_at or now, now)
    return max(began, min(alert.ends_at or now, now)) if alert.resolved else began


def _data(labels: dict[str, str], annotations: dict[str, str]) -> dict[str, Any]:
    return {
        "name": labels.get("alertname", "Unnamed alert")[:LONGEST_NAME],
        "severity": labels.get("severity", "")[:LONGEST_NAME].lower(),
        "labels": labels,
        "annotations": annotations,
    }
