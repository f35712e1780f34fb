from apps.agents.models.chain import AppendOnly, AuditEntry, Sealed, SealedRows
from apps.agents.models.decisions import Action, ActionRows, Decision, DecisionRows, Recommendation, RecommendationRows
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
from apps.agents.models.turns import Turn, TurnReason, TurnState

__all__ = [
    "About",
    "Action",
    "ActionRows",
    "AppendOnly",
    "AuditEntry",
    "Decision",
    "DecisionRows",
    "Domain",
    "EventKind",
    "Finding",
    "Incident",
    "IncidentEvent",
    "IncidentQuerySet",
    "IncidentReport",
    "IncidentStatus",
    "Notice",
    "Recommendation",
    "RecommendationRows",
    "Sealed",
    "SealedRows",
    "Severity",
    "Turn",
    "TurnReason",
    "TurnState",
]
