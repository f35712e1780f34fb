from apps.agents.models.baselines import Baseline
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
from apps.agents.models.notices import Notice, NoticeRoute
from apps.agents.models.outcomes import Feedback, Horizon, Label, Lesson, Outcome, OutcomeRows, Review
from apps.agents.models.turns import Turn, TurnReason, TurnState
from apps.agents.models.watched import WatchedQuery

__all__ = [
    "About",
    "Action",
    "ActionRows",
    "AppendOnly",
    "AuditEntry",
    "Baseline",
    "Decision",
    "DecisionRows",
    "Domain",
    "EventKind",
    "Feedback",
    "Finding",
    "Horizon",
    "Incident",
    "IncidentEvent",
    "IncidentQuerySet",
    "IncidentReport",
    "IncidentStatus",
    "Label",
    "Lesson",
    "Notice",
    "NoticeRoute",
    "Outcome",
    "OutcomeRows",
    "Recommendation",
    "RecommendationRows",
    "Review",
    "Sealed",
    "SealedRows",
    "Severity",
    "Turn",
    "TurnReason",
    "TurnState",
    "WatchedQuery",
]
