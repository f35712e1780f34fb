from apps.agents.models.incidents import (
    About,
    Domain,
    EventKind,
    Finding,
    Incident,
    IncidentEvent,
    IncidentQuerySet,
    IncidentReport,
    IncidentStatus,
    Severity,
)
from apps.agents.models.notices import Notice

__all__ = [
    "About",
    "Domain",
    "EventKind",
    "Finding",
    "Incident",
    "IncidentEvent",
    "IncidentQuerySet",
    "IncidentReport",
    "IncidentStatus",
    "Notice",
    "Severity",
]
