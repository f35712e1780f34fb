"""What learning reads: agents' actions whose outcome is known."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar

from apps.agents.models.decisions import Action, Decision
from apps.agents.models.outcomes import Outcome
from apps.analysis.chance import rate_bounds
from apps.core import clock
from apps.estate.identity import having

REMEMBERED_FOR = timedelta(days=90)
FEWEST = 10

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Trial:
    action_id: int
    agent: str
    tool: str
    tier: str
    params: dict[str, Any]
    fingerprint_key: str
    incident_id: int
    at: datetime
    confidence: float  # at the gate
    stated: float  # before calibration
    hypothesis: str
    playbook_ids: frozenset[int]
    succeeded: bool


@dataclass(frozen=True)
class Tally:
    hits: int = 0
    total: int = 0

    @classmethod
    def counting(cls, results: Iterable[bool]) -> "Tally":
        listed = list(results)
        return cls(sum(listed), len(listed))

    @classmethod
    def of(cls, trials: Iterable[Trial]) -> "Tally":
        return cls.counting(trial.succeeded for trial in trials)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.total + other.total)

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.total:,}"

    @property
    def rate(self) -> float:
        return self.hits / self.total if self.total else 0

    @property
    def bounds(self) -> tuple[float, float]:
        return rate_bounds(self.hits, self.total)


def trials_of(agent: str) -> list[Trial]:
    """Oldest first."""
    recent = Outcome.objects.filter(
        action__agent=agent, action__origin=Action.Origin.AGENT, labelled_at__gte=clock.now() - REMEMBERED_FOR
    )
    successes = set(recent.successful().values_list("action", flat=True))
    columns = ("id", "tool", "tier", "params", "fingerprint_key", "incident", "executed_at", "confidence", "decision")
    rows = Action.objects.filter(pk__in=recent.conclusive().values("action")).order_by("pk").values(*columns)
    slim = Decision.objects.only("hypothesis", "playbooks", "proposed_actions")
    decisions = {each.pk: each for each in having(slim, "pk", (row["decision"] for row in rows))}
    return [
        Trial(
            action_id=row["id"],
            agent=agent,
            tool=row["tool"],
            tier=row["tier"],
            params=row["params"],
            fingerprint_key=row["fingerprint_key"],
            incident_id=row["incident"],
            at=row["executed_at"],
            confidence=row["confidence"],
            stated=stated_for(decisions[row["decision"]], row["tool"], row["params"], row["confidence"]),
            hypothesis=decisions[row["decision"]].hypothesis,
            playbook_ids=frozenset(each["id"] for each in decisions[row["decision"]].playbooks),
            succeeded=row["id"] in successes,
        )
        for row in rows
    ]


def stated_for(decision: Decision, tool: str, params: dict[str, Any], at_the_gate: float) -> float:
    """The curve is fitted to what was stated, or it would correct its own corrections."""
    steps = (step for step in decision.proposed_actions if (step.get("tool"), step.get("params")) == (tool, params))
    return float(next((step.get("stated_confidence", at_the_gate) for step in steps), at_the_gate))


def grouped(trials: Iterable[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups: dict[Key, list[Trial]] = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return dict(groups)


@dataclass(frozen=True)
class Learner:
    """A domain's part of nightly learning."""

    learn: Callable[[list[Trial]], None]
