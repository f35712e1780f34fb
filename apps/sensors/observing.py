"""The one way in for everything that a sensor sees."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from apps.core import clock
from apps.core.redaction import redact
from apps.estate import identity
from apps.estate.errors import explaining_failures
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
    # What tells this fact from the next of its kind on this subject, whichever sensor sees it: a row's id, a start time.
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
    terminals = {seen.subject_ref for seen in sightings if seen.subject_type == SubjectType.TERMINAL}
    with explaining_failures():
        attributes, owners = (attributes_of(terminals), identity.owners(terminals)) if terminals else ({}, {})
    known = [seen for seen in sightings if seen.subject_type != SubjectType.TERMINAL or seen.subject_ref in attributes]
    redacted = redact(to_jsonable_python([seen.data for seen in known]), identity.known_identifiers)
    received_at = clock.now()
    rows = [
        Observation(
            key=seen.key(),
            source=source,
            kind=seen.kind,
            subject_type=seen.subject_type,
            subject_ref=seen.subject_ref,
            qualifier=seen.qualifier,
            clears=seen.clears,
            mid=owners.get(seen.subject_ref, ""),
            attributes=attributes.get(seen.subject_ref, {}),
            data=data,
            occurred_at=seen.occurred_at,
            received_at=received_at,
            triaged=seen.kind in EVENTS,
        )
        for seen, data in zip(known, redacted, strict=True)
    ]
    Observation.objects.bulk_create(rows, batch_size=1000, ignore_conflicts=True)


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
