"""What can be asked about Tillwatch's own incidents and actions."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from apps.agents.models import About, Action, Domain, Incident, IncidentStatus, Severity
from apps.estate.facts.deployments import require_whole_estate
from apps.estate.facts.extracts.shapes import Computed, Span
from apps.estate.visibility import current_view
from apps.policy.models import Agent
from apps.queries import fields
from apps.queries.datasets import Aggregate, Dataset, Field, Measure, Type, Words, where
from apps.queries.query import Filter


def _each(words: Iterable[str]) -> dict[str, Words]:
    return dict.fromkeys(words, ())


_AGENT = Field(
    "agent",
    Type.TEXT,
    "The agent that owns it.",
    values={code: (str(name),) for code, name in Agent.choices},
    is_dimension=True,
    told="of agent {}",
)
_INCIDENT = Field("incident", Type.TEXT, "The incident's ref.", link="incident")


class _Incident(NamedTuple):
    incident: str
    title: str
    status: str
    severity: str
    domain: str
    agent: str
    condition: str
    about: str
    mid: str | None
    size: int
    at: datetime
    resolved_at: datetime | None
    assignee: str | None
    active: bool
    escalated: bool
    minutes_to_acknowledge: float | None
    minutes_to_resolve: float | None


def _minutes(start: datetime, end: datetime | None) -> float | None:
    return (end - start).total_seconds() / 60 if end else None


def _incidents(span: Span) -> Iterator[tuple[Any, ...]]:
    visible = Incident.objects.visible_to(current_view()).exclude(status=IncidentStatus.MERGED)
    for it in visible.filter(span.covering("opened_at")).select_related("assignee").iterator():
        yield (
            *(it.ref, it.title, it.status, it.severity, it.domain, it.agent, it.condition, it.subject_type),
            *(it.mid or None, it.size, it.opened_at, it.resolved_at, it.assignee.username if it.assignee else None),
            *(it.is_active, bool(it.escalated_at)),
            *(_minutes(it.opened_at, it.acknowledged_at), _minutes(it.opened_at, it.resolved_at)),
        )


INCIDENTS = Dataset(
    name="incidents",
    is_minor=True,
    noun=("incident", "incidents"),
    meaning="Each incident, but for those that were merged into another.",
    rows=Computed("incidents", _Incident, _incidents),
    time="at",
    conditions={f"about (a|an|one|the) {name}": Filter(field="about", values=[name]) for name in About.values},
    shown=("incident", "at", "title", "severity", "status", "agent"),
    fields=(
        _INCIDENT,
        Field("title", Type.TEXT, "What it is about, in a line."),
        fields.time_field("When it was opened."),
        fields.flag_field("active", "Open or acknowledged.", "unresolved", "ongoing"),
        fields.flag_field("escalated", "A person was called."),
        fields.word_field("status", "How it stands.", open=(), acknowledged=(), resolved=("closed", "fixed")),
        Field("severity", Type.TEXT, "How grave it is.", ("priority",), _each(Severity.values), is_dimension=True),
        fields.word_field("domain", "Its domain.", **_each(Domain.values)),
        _AGENT,
        Field("condition", Type.TEXT, "The leading kind among its findings.", ("kind",), is_dimension=True),
        Field(
            "about",
            Type.TEXT,
            "The kind of its subject.",
            values=_each(About.values),
            label="subject",
            needs_label=tuple(About.values),
        ),
        fields.MID,
        Field("size", Type.WHOLE, "How many subjects its findings name."),
        Field("assignee", Type.TEXT, "Who has it.", ("assigned to", "owner"), is_dimension=True),
        Field("resolved_at", Type.TIME, "When it was resolved.", label="time of resolution"),
        Field(
            "minutes_to_acknowledge",
            Type.NUMBER,
            "From opening.",
            ("mtta",),
            unit="minutes",
            label="time to acknowledge",
        ),
        Field("minutes_to_resolve", Type.NUMBER, "From opening.", ("mttr",), unit="minutes", label="time to resolve"),
    ),
)


class _Action(NamedTuple):
    action: str
    tool: str
    state: str
    tier: str
    agent: str
    origin: str
    devices: int
    at: datetime
    incident: str | None
    proposed_by: str
    decided_by: str | None
    unattended: bool


def _actions(span: Span) -> Iterator[tuple[Any, ...]]:
    require_whole_estate()
    rows = Action.objects.filter(span.covering("created_at")).select_related("proposed_by", "decided_by")
    for it in rows.defer("params", "targets", "calls", "proposal", "limits").iterator():
        yield (
            *(it.ref, it.tool, it.state, it.tier, it.agent, it.origin, it.device_count, it.created_at),
            Incident(pk=it.incident_id).ref if it.incident_id else None,
            *(it.proposer, it.decided_by.username if it.decided_by else None),
            it.is_unattended and it.executed_at is not None,
        )


ACTIONS = Dataset(
    name="actions",
    is_minor=True,
    noun=("action", "actions"),
    meaning="Each action that an agent or a person proposed, whatever came of it.",
    words=("proposal", "agent action"),
    rows=Computed("actions", _Action, _actions),
    time="at",
    shown=("action", "at", "tool", "state", "tier", "proposed_by", "incident"),
    fields=(
        Field("action", Type.TEXT, "The action's ref.", link="action"),
        fields.time_field("When it was proposed."),
        Field("tool", Type.TEXT, "What it does.", is_dimension=True),
        Field("state", Type.TEXT, "How it stands.", ("status",), _each(Action.State.values), is_dimension=True),
        fields.word_field("tier", "Its tier, as the gate last ruled.", **_each(("T1", "T2", "T3", "T4"))),
        fields.flag_field("unattended", "It ran with no person's approval.", "automatic", "autonomous"),
        _AGENT,
        Field("origin", Type.TEXT, "Where it came from.", values=_each(Action.Origin.values), is_dimension=True),
        Field("devices", Type.WHOLE, "How many terminals it touches."),
        _INCIDENT,
        Field(
            "proposed_by", Type.TEXT, "The person or agent.", is_dimension=True, told="proposed by {}", label="proposer"
        ),
        Field(
            "decided_by",
            Type.TEXT,
            "Who approved or rejected it.",
            ("approver, who (approved|rejected)",),
            is_dimension=True,
            label="decider",
        ),
    ),
    measures=(
        Measure(
            "success_rate",
            Aggregate.RATE,
            "The share that succeeded, of those that ran to an end.",
            where=where(state="succeeded"),
            among=where(state=("succeeded", "failed", "rolled_back")),
            is_good=True,
        ),
    ),
)
