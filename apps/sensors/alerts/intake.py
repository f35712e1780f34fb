"""From a posted body to stored observations. It reads nothing of the estate, which may be what is down."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from apps.core import clock
from apps.core.redaction import redact
from apps.sensors.alerts.payloads import SEVERITY_LABELS, Alert, BadBody, digest, read_batch
from apps.sensors.alerts.states import UNDATED, State, is_news, note_repeats, states_of
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.observing import Sighting, observations_of, store
from apps.sensors.refusals import count_refusals

TOLERATED_SKEW = timedelta(minutes=5)
LONGEST_NAME = 200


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
    sightings, repeated = _compared(batch.alerts, now)
    store(observations_of(Source.ALERTMANAGER, sightings, are_redacted=True))
    note_repeats(repeated)
    skewed = sum(bool(alert.starts_at and alert.starts_at > now + TOLERATED_SKEW) for alert in batch.alerts)
    count_refusals(Source.ALERTMANAGER, batch.set_aside + Counter(clock_skew=skewed, truncated=batch.truncated))
    return Receipt(len(batch.alerts), dict(batch.set_aside))


def _compared(alerts: list[Alert], now: datetime) -> tuple[list[Sighting], set[State]]:
    """The changes of state, and the states that were only repeated."""
    subjects = [digest(alert.fingerprint) for alert in alerts]
    states, changes, repeated = states_of(set(subjects)), [], set()
    counts: Counter[str] = Counter()
    for subject, alert in zip(subjects, alerts, strict=True):
        before = states.get(subject)
        if is_news(alert, before, now):
            states[subject] = after = _changed(alert, before, now)
            counts[subject] += 1
            changes.append((subject, alert, after, counts[subject]))
        elif before and not alert.resolved:
            repeated.add(before)
    # With no estate to vouch for a doubtful number, it is masked.
    all_labels = redact([alert.labels for _, alert, *_ in changes])
    said = [tuple(alert.annotations.items()) for _, alert, *_ in changes]  # a storm says the same of many instances
    annotations = dict(zip(distinct := list(set(said)), redact(list(map(dict, distinct))), strict=True))
    sightings = [
        Sighting(
            kind=Kind.ALERT,
            subject_type=SubjectType.ALERT,
            subject_ref=subject,
            qualifier=after.episode,
            clears=after.is_resolved,
            episode=f"after {after.id}, change {number}",
            occurred_at=after.since,
            data=_data(labels, annotations[text]),
        )
        for (subject, _, after, number), labels, text in zip(changes, all_labels, said, strict=True)
    ]
    return sightings, repeated


def _changed(alert: Alert, before: State | None, now: datetime) -> State:
    """Never in the future, nor before the state that it follows. Its id is that of the stored state before it, so
    senders that race to make one change make one row."""
    episode, began = alert.episode or UNDATED, min(alert.starts_at or now, now)
    if before and alert.resolved and not before.is_resolved:
        episode, began = before.episode, before.since
    elif before and began < before.since:
        began = now  # it fires again under its old start
    since = max(began, min(alert.ends_at or now, now)) if alert.resolved else began
    return State(before.id if before else 0, alert.resolved, episode, since, heard_at=now)


def _data(labels: dict[str, str], annotations: dict[str, str]) -> dict[str, Any]:
    severity = next((labels[name] for name in SEVERITY_LABELS if name in labels), "")
    return {
        "name": _name(labels)[:LONGEST_NAME],
        "severity": severity[:LONGEST_NAME].lower(),
        "labels": labels,
        "annotations": annotations,
    }


def _name(labels: dict[str, str]) -> str:
    """Alerts of one name are one incident, so those with none are told apart by their labels."""
    pairs = ", ".join(f"{name}={value}" for name, value in labels.items() if name not in ("instance", "pod"))
    return labels.get("alertname") or labels.get("rulename") or (f"Unnamed ({pairs})" if pairs else "Unnamed")
