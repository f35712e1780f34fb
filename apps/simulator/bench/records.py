"""A long past for a portal: made-up incidents, each with a finding, an event and ten observations."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import Max, Model

from apps.agents.models.incidents import (
    About,
    Domain,
    EventKind,
    Finding,
    Incident,
    IncidentEvent,
    IncidentStatus,
    Severity,
)
from apps.core import clock
from apps.estate.models import Terminal
from apps.policy.models import Agent
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.inserting import insert
from apps.sensors.models import Observation

OBSERVATIONS_EACH = 10
ONE_OPEN_IN = 50
AT_ONCE = 5000
APART = timedelta(seconds=20)  # so that 100,000 fit within the time for which observations are kept
WORDS = ("lost its carrier", "went silent", "has a flat battery", "keeps dropping", "was switched off")


def add_records(numbers: range) -> None:
    serials = list(Terminal.objects.values_list("serial_number", flat=True))
    for start in range(0, len(numbers), AT_ONCE):
        _add(numbers[start : start + AT_ONCE], serials)


def _add(numbers: range, serials: list[str]) -> None:
    now, stored = clock.now(), connection.ops.adapt_datetimefield_value
    # Well clear of the ids that triage may take meanwhile.
    first_id = (Incident.objects.aggregate(last=Max("id"))["last"] or 0) + 1000 - numbers[0]
    at = {number: stored(now - (100_000 - number % 100_000) * APART) for number in numbers}

    def serial(number: int) -> str:
        return serials[number * 7919 % len(serials)]

    def ended(number: int) -> str | None:
        return at[number] if number % ONE_OPEN_IN else None

    def incident(number: int) -> dict[str, Any]:
        title = f"{serial(number)} {WORDS[number % len(WORDS)]}"
        return {
            "id": first_id + number,
            "subject_ref": serial(number),
            "title": title,
            "summary": title,
            "fingerprint_key": f"{number % 200:064x}",
            "severity": Severity.values[number % 7 % len(Severity)],
            "status": str(IncidentStatus.RESOLVED if ended(number) else IncidentStatus.OPEN),
            "open_count": int(not ended(number)),
            "resolved_at": ended(number),
        } | dict.fromkeys(("started_at", "opened_at", "updated_at"), at[number])

    def finding(number: int) -> dict[str, Any]:
        ids = dict.fromkeys(("incident_id", "home_id"), first_id + number)
        times = {"raised_at": at[number], "cleared_at": ended(number)}
        return {"key": f"{number:064x}", "subject_ref": serial(number)} | ids | times

    def event(number: int) -> dict[str, Any]:
        return {"incident_id": first_id + number, "at": at[number]}

    def observation(number: int) -> dict[str, Any]:
        times = dict.fromkeys(("occurred_at", "received_at"), at[number // OBSERVATIONS_EACH])
        return {"key": f"{number:064x}", "subject_ref": serial(number), "clears": bool(number % 2)} | times

    offline, terminal = Kind.OFFLINE, SubjectType.TERMINAL
    alike = Incident(agent=Agent.values[0], domain=Domain.FLEET, condition=offline, subject_type=About.TERMINAL)
    alike.finding_count = alike.size = 1
    _insert(alike, incident, numbers)
    _insert(Finding(condition=offline, subject_type=terminal, is_new=False), finding, numbers)
    _insert(IncidentEvent(kind=EventKind.OPENED, text="Opened."), event, numbers)
    attributes = {"area": "Harbour", "carrier": "Northlink", "vendor": "Acme", "model": "T200", "firmware": "5.1.0"}
    seen = Observation(source=Source.SWEEP, kind=offline, subject_type=terminal, attributes=attributes, triaged=True)
    _insert(seen, observation, range(numbers.start * OBSERVATIONS_EACH, numbers.stop * OBSERVATIONS_EACH))


def _insert(alike: Model, own: Callable[[int], dict[str, Any]], numbers: Iterable[int]) -> None:
    """A row for each number: what `own` gives, and otherwise as `alike`."""
    rows = list(map(own, numbers))
    shared = {
        field.attname: field.get_db_prep_save(getattr(alike, field.attname), connection)
        for field in alike._meta.concrete_fields
        if field.attname not in rows[0] and not field.primary_key
    }
    insert(type(alike), [*rows[0], *shared], [(*row.values(), *shared.values()) for row in rows])
