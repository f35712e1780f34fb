"""The one way in for everything that a sensor sees."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from apps.core import clock
from apps.core.redaction import redact
from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.models import Terminal
from apps.sensors.conditions import EVENTS, Kind, Source, SubjectType
from apps.sensors.models import Observation
from apps.tools.cohorts import attribute_columns, attribute_value


@dataclass(frozen=True, kw_only=True)
class Sighting:
    kind: Kind
    subject_type: SubjectType
    subject_ref: str
    qualifier: str = ""
    clears: bool = False
    # What tells this fact from the next of its kind on this subject, whichever sensor sees it: an id or a start time.
    episode: str
    occurred_at: datetime
    data: Mapping[str, Any] = field(default_factory=dict)

    def key(self) -> str:
        fact = (self.kind.value, self.subject_ref, self.qualifier, self.episode, self.clears)
        return hashlib.sha256(ascii(fact).encode()).hexdigest()


def observe(source: Source, sightings: Sequence[Sighting]) -> None:
    """Store those that are news, in the caller's transaction. One about an unknown terminal is dropped.

    Raises SourceUnavailable if terminals must be looked up and cannot be.
    """
    store(observations_of(source, sightings))


def observations_of(source: Source, sightings: Sequence[Sighting]) -> list[Observation]:
    """The half of `observe` that reads the estate, for a caller that would do so before its transaction."""
    terminals = {seen.subject_ref for seen in sightings if seen.subject_type == SubjectType.TERMINAL}
    with explaining_failures():
        attributes = attributes_of(terminals) if terminals else {}
    owners = _owners(terminals) if terminals else {}
    known = [
        seen
        for seen in sightings
        if seen.subject_type != SubjectType.TERMINAL
        or seen.subject_ref in attributes
        or (seen.clears and source == Source.SWEEP)  # the terminal has left the TMS
    ]
    redacted = redact(to_jsonable_python([seen.data for seen in known]), identity.known_identifiers)
    received_at = clock.now()
    return [
        Observation(
            key=seen.key(),
            source=source,
            kind=seen.kind,
            subject_type=seen.subject_type,
            subject_ref=seen.subject_ref,
            qualifier=seen.qualifier,
            clears=seen.clears,
            mid=owners.get(seen.subject_ref, "") if seen.subject_type == SubjectType.TERMINAL else "",
            attributes=attributes.get(seen.subject_ref, {}) if seen.subject_type == SubjectType.TERMINAL else {},
            data=data,
            occurred_at=seen.occurred_at,
            received_at=received_at,
            triaged=seen.kind in EVENTS,
        )
        for seen, data in zip(known, redacted, strict=True)
    ]


def store(observations: Sequence[Observation]) -> None:
    Observation.objects.bulk_create(observations, batch_size=1000, ignore_conflicts=True)


def _owners(serial_numbers: set[str]) -> dict[str, str]:
    """While the switch is away nobody's, which hides an observation from merchants and not from operators."""
    with suppress(SourceUnavailable), explaining_failures():
        return identity.owners(serial_numbers)
    return {}


def attributes_of(serial_numbers: set[str]) -> dict[str, dict[str, str | None]]:
    columns = attribute_columns()
    rows = identity.having(
        Terminal.objects.values_list("serial_number", *columns.values()), "serial_number", serial_numbers
    )
    named = {
        serial: {name: attribute_value(name, value) for name, value in zip(columns, stored, strict=True)}
        for serial, *stored in rows
    }
    return dict(zip(named, redact(list(named.values()), identity.known_identifiers), strict=True))
