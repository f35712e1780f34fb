"""Messages gathered into a batch, and the one transaction that stores it."""

import time
from collections import Counter

from django.db import transaction

from apps.estate.errors import explaining_failures
from apps.estate.facts.fleet.terminals import known_serials
from apps.sensors import observing
from apps.sensors.conditions import Source
from apps.sensors.mqtt import heartbeats
from apps.sensors.mqtt.events import sightings_of
from apps.sensors.mqtt.messages import Event, Heartbeat, MessageRefused, parse
from apps.sensors.mqtt.timing import Span
from apps.sensors.refusals import count_refusals

KNOWN_FOR_SECONDS = 6 * 3600


class Batch:
    def __init__(self) -> None:
        self.heartbeats: list[Heartbeat] = []
        self.events: list[Event] = []
        self.refusals: Counter[str] = Counter()
        self.messages = self.size = 0

    def add(self, topic: str, payload: bytes, *, retained: bool = False) -> None:
        self.messages += 1
        try:
            if retained:
                raise MessageRefused("retained")
            message = parse(topic, payload)
        except MessageRefused as refusal:
            self.refusals[str(refusal)] += 1
            return
        if isinstance(message, Heartbeat):
            self.heartbeats.append(message)
        else:
            self.events.append(message)
            self.size += len(payload)


class Intake:
    """Remembers which serial numbers are the estate's. Unknown ones are asked about again, so they fill no memory."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._known_since = time.monotonic()

    def store(self, batch: Batch, span: Span) -> int:
        """All of the batch or none, so it can be tried again. Returns the number of heartbeats."""
        known = self._learn({each.serial_number for part in (batch.heartbeats, batch.events) for each in part})
        beats = [heartbeat for heartbeat in batch.heartbeats if heartbeat.serial_number in known]
        events = [event for event in batch.events if event.serial_number in known]
        unknown = len(batch.heartbeats) + len(batch.events) - len(beats) - len(events)
        observations = observing.observations_of(Source.MQTT, sightings_of(events, span)) if events else []
        with transaction.atomic():
            observing.store(sorted(observations, key=lambda observation: observation.key))
            skewed = heartbeats.record(beats, span)
            count_refusals(Source.MQTT, batch.refusals + Counter(unknown_terminal=unknown, skewed_clock=skewed))
        return len(beats)

    def _learn(self, serial_numbers: set[str]) -> set[str]:
        if time.monotonic() - self._known_since > KNOWN_FOR_SECONDS:
            self._known, self._known_since = set(), time.monotonic()
        if new := serial_numbers - self._known:
            # As the estate spells them: a case-blind match lets no other spelling in.
            with explaining_failures():
                self._known.update(known_serials(new))
        return self._known
