"""Answers to pushes, download results and log uploads, as observations that a repeat does not double."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.utils.crypto import salted_hmac

from apps.core.redaction import redact
from apps.estate import identity
from apps.sensors.conditions import EVENTS, SubjectType
from apps.sensors.models import Observation
from apps.sensors.mqtt.messages import Event
from apps.sensors.mqtt.timing import Span
from apps.sensors.observing import Sighting

REPEATS_WITHIN = timedelta(minutes=10)
LONGEST_FIELD = 500
LONGEST_LOG = 4000


def sightings_of(events: Sequence[Event], span: Span) -> list[Sighting]:
    """Those that may be news. One with a `ts` is told from its repeats by its key alone."""
    by_digest = {_digest(event): event for event in events}
    undated = {event.serial_number for event in events if not event.device_time}
    recent = Observation.objects.filter(kind__in=EVENTS, received_at__gte=span.earliest - REPEATS_WITHIN)
    for digest in identity.having(recent.values_list("qualifier", flat=True), "subject_ref", undated):
        by_digest.pop(digest, None)
    # Redacted before they are cut, since half a card number would pass for something else.
    redacted = redact([event.fields for event in by_digest.values()], identity.known_identifiers)
    period = str(span.latest.timestamp() // REPEATS_WITHIN.total_seconds())
    return [
        Sighting(
            kind=event.kind,
            subject_type=SubjectType.TERMINAL,
            subject_ref=event.serial_number,
            qualifier=digest,
            episode="" if event.device_time else period,
            occurred_at=span.sent_at(event.device_time),
            data=_bounded(fields) | ({"ts": event.device_time} if event.device_time else {}),
        )
        for (digest, event), fields in zip(by_digest.items(), redacted, strict=True)
    ]


def _digest(event: Event) -> str:
    """Keyed, or the masked digits of a card number could be found by trying them all."""
    content = ascii((event.kind.value, event.serial_number, str(event.device_time), sorted(event.fields.items())))
    return salted_hmac("mqtt-event", content, algorithm="sha256").hexdigest()


def _bounded(fields: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value[:LONGEST_FIELD] if isinstance(value, str) else value for name, value in fields.items()}
    if "text" in fields:
        kept["text"] = fields["text"][-LONGEST_LOG:]  # a log's newest lines are its last
    return kept if kept == fields else kept | {"cut": True}
