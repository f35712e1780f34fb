"""The one way in for everything that a sensor sees."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db import connection
from pydantic_core import to_jsonable_python

from apps.core import clock
from apps.core.redaction import redact
from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts import deployments
from apps.sensors.conditions import EVENTS, Kind, Source, SubjectType
from apps.sensors.inserting import insert
from apps.sensors.models import Observation


@dataclass(frozen=True, kw_only=True)
class Sighting:
    kind: Kind
    subject_type: SubjectType
    subject_ref: str
    qualifier: str = ""
    mid: str = ""  # for a subject that is one merchant's; a terminal's is looked up
    clears: bool = False
    # What tells this fact from the next of its kind on this subject, whichever sensor sees it: an id or a start time.
    episode: str
    occurred_at: datetime
    data: Mapping[str, Any] = field(default_factory=dict)

    def key(self) -> str:
        fact = (self.kind.value, self.subject_ref, self.qualifier, self.episode, self.clears)
        return hashlib.sha256(ascii(fact).encode()).hexdigest()


class Prepared(NamedTuple):
    """An observation, ready for the database."""

    key: str
    source: str
    kind: str
    subject_type: str
    subject_ref: str
    qualifier: str
    clears: bool
    mid: str
    attributes: str
    data: str
    occurred_at: str | None
    received_at: str | None
    triaged: bool


def observe(source: Source, sightings: Sequence[Sighting]) -> None:
    """Store those that are news, in the caller's transaction. One about an unknown terminal is dropped.

    Raises SourceUnavailable if terminals must be looked up and cannot be.
    """
    store(observations_of(source, sightings))


def observations_of(source: Source, sightings: Sequence[Sighting], *, are_redacted: bool = False) -> list[Prepared]:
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
    stored_time = cache(connection.ops.adapt_datetimefield_value)
    received_at, rows = stored_time(clock.now()), []
    facts = [seen.data for seen in known]
    for seen, data in zip(known, map(json.dumps, facts) if are_redacted else _redacted(facts), strict=True):
        serial = seen.subject_ref if seen.subject_type == SubjectType.TERMINAL else None
        rows.append(
            Prepared(
                key=seen.key(),
                source=str(source),
                kind=str(seen.kind),
                subject_type=str(seen.subject_type),
                subject_ref=seen.subject_ref,
                qualifier=seen.qualifier,
                clears=seen.clears,
                mid=owners.get(serial, "") if serial else seen.mid,
                attributes=json.dumps(attributes.get(serial, {}) if serial else {}),
                data=data,
                occurred_at=stored_time(seen.occurred_at),
                received_at=received_at,
                triaged=seen.kind in EVENTS,
            )
        )
    return rows


def store(observations: Sequence[Prepared]) -> None:
    insert(Observation, Prepared._fields, observations)


def _redacted(data: Sequence[Mapping[str, Any]]) -> list[str]:
    """As JSON. A storm says the same of many subjects, and that is redacted once."""
    texts = [json.dumps(plain) for plain in to_jsonable_python(data)]
    distinct = list(dict.fromkeys(texts))
    redacted = redact([json.loads(text) for text in distinct], identity.known_identifiers)
    safe = dict(zip(distinct, map(json.dumps, redacted), strict=True))
    return [safe[text] for text in texts]


def _owners(serial_numbers: set[str]) -> dict[str, str]:
    """While the switch is away nobody's, which hides an observation from merchants and not from operators."""
    with suppress(SourceUnavailable), explaining_failures():
        return identity.owners(serial_numbers)
    return {}


def attributes_of(serial_numbers: set[str]) -> dict[str, dict[str, str | None]]:
    found = deployments.attributes_of(serial_numbers)
    values = list({value for own in found.values() for value in own.values()})
    shown = dict(zip(values, redact(values, identity.known_identifiers), strict=True))
    return {serial: {name: shown[value] for name, value in own.items()} for serial, own in found.items()}
