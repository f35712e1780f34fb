"""A report, as it is stored and as every interface shows it."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel

from apps.investigations.scope.subject import Choice, Scope
from apps.queries.answers import Cell, Column
from apps.queries.query import Query

NOTHING_UNUSUAL = "nothing_unusual"
UNDETERMINED = "undetermined"
BUILTIN = "builtin"

Culprit = dict[str, str | int]


class Status(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    NEEDS_INPUT = "needs_input"
    BUDGET_TRUNCATED = "budget_truncated"
    FAILED = "failed"


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    MEDIUM_HIGH = "medium_high"
    HIGH = "high"

    def at_most(self, *ceilings: "Confidence") -> "Confidence":
        return min((self, *ceilings), key=list(Confidence).index)


class Claim(BaseModel):
    text: str
    evidence_ids: list[str]


class Event(Claim):
    at: datetime


class Money(Claim):
    amount: Decimal
    currency: str | None = None  # ISO 4217 letters, if the estate says


class Hypothesis(BaseModel):
    statement: str
    cause: str
    verdict: Literal["pending", "supported", "refuted", "untested"] = "pending"  # pending only while running
    reason: str = ""
    evidence_ids: list[str] = []


class LedgerEntry(BaseModel):
    id: str
    tool: str
    params: dict[str, Any]
    row_count: int
    summary: str
    at: datetime
    result: dict[str, Any]


class SuggestedAction(BaseModel):
    description: str
    risk_tier: Literal["T1", "T2", "T3", "T4"]  # T4 is for people alone: no tool can do it
    tool: str | None = None  # with `params`, the action that one click would propose
    params: dict[str, Any] = {}


class Affected(BaseModel):
    """Which list, in which evidence, names those affected. A download reads it again without the row cap."""

    count: int
    evidence_id: str
    field: str


class Table(BaseModel):
    """A query's answer. `rows` is capped, and `row_count` counts all, after any limit that was asked for."""

    query: Query
    columns: list[Column]
    rows: list[list[Cell]]
    row_count: int


class Report(BaseModel):
    ref: str = ""
    question: str
    status: Status = Status.RUNNING
    as_of: datetime
    scope: Scope = Scope()
    reading: str = ""  # the question as it was understood
    clarification: str | None = None
    choices: list[Choice] = []
    error: str | None = None

    headline: str = ""
    answer: Table | None = None
    cause: str | None = None  # a plain look-up has none
    culprit: Culprit = {}
    confidence: Confidence | None = None
    finding: list[Claim] = []
    hypotheses: list[Hypothesis] = []
    timeline: list[Event] = []
    money_at_stake: Money | None = None
    recovery: Claim | None = None
    context: list[Claim] = []  # what else was found: other faults, the merchant's standing, precedents
    affected: Affected | None = None
    merchant_message: str | None = None
    would_confirm: list[str] = []
    suggested_actions: list[SuggestedAction] = []
    limitations: list[str] = []
    evidence: list[LedgerEntry] = []

    model_id: str = BUILTIN
    prompt_version: str | None = None
    rounds: int = 0
    tool_call_count: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_cents: float = 0
    duration_ms: int = 0
