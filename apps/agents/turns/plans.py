"""What an agent's planner returns: actions, a wait, an escalation, or several of these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from apps.agents.actions.calls import serials_in
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import digest
from apps.core import manifests
from apps.investigations.report import Confidence, Report

if TYPE_CHECKING:
    from apps.agents.turns.assignments import Assignment
    from apps.agents.turns.context import TurnContext

# What each level of the causes' tests is taken to be worth, until calibration knows better.
WORTH = {Confidence.HIGH: 0.95, Confidence.MEDIUM_HIGH: 0.88, Confidence.MEDIUM: 0.75, Confidence.LOW: 0.4}


def worth(report: Report) -> float:
    return WORTH[report.confidence or Confidence.LOW]


@dataclass(frozen=True)
class Step:
    tool: str
    params: dict[str, Any]
    why: str
    confidence: float  # what its tests earn, before calibration: usually `worth(report)`
    if_recommended: bool = False  # taken only where a playbook recommends its tool
    even_if_down: bool = False  # only for a command that is meant to wake a terminal
    change: str = ""  # the template or package that it puts into effect, where its tool does not say

    @property
    def serial_numbers(self) -> list[str]:
        return serials_in(self.params)

    @property
    def key(self) -> str:
        return digest(self.tool, self.params)

    def without(self, serials: Iterable[str]) -> "Step | None":
        """The same step for its other terminals, if it has any."""
        left = sorted(set(self.serial_numbers).difference(serials))
        if len(left) == len(self.serial_numbers):
            return self
        return replace(self, params=self.params | {"serial_numbers": left}) if left else None


@dataclass
class Plan:
    """Plan from the state of things, as if for the first time: the turn leaves out what is already proposed."""

    reasoning: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    wait_until: datetime | None = None
    awaited: set[str] = field(default_factory=set)  # terminals that are down, whose return ends the wait
    escalations: list[str] = field(default_factory=list)
    assignments: list["Assignment"] = field(default_factory=list)  # for the agents that hold the tools
    withdrawals: dict[int, str] = field(default_factory=dict)  # why, by the id of an action that it contradicts
    diagnosis: Report | None = None  # what it rests on; by default, the first that was made
    hypothesis: str = ""  # by default, that diagnosis's cause
    evidence: list[str] = field(default_factory=list)  # sentences beyond that diagnosis's findings

    def say(self, sentence: str) -> None:
        if sentence not in self.reasoning:
            self.reasoning.append(sentence)

    def wait(self, until: datetime) -> None:
        """The earliest wait holds. An action that ends brings the next turn forward by itself."""
        self.wait_until = min(until, self.wait_until or until)

    def withdraw(self, actions: Iterable[Action], why: str) -> None:
        """Whichever incident they are of, and whether or not they are approved."""
        for action in actions:
            if not (action.finished_at or action.withdrawal):
                self.withdrawals[action.pk] = why
                self.say(f"Withdraw {action.ref}. {why}")

    def escalate(self, reason: str) -> None:
        """Each reason calls a person once, so leave out figures that change from turn to turn."""
        self.say(reason)
        if reason not in self.escalations:
            self.escalations.append(reason)


ActingSide = Callable[["TurnContext"], Plan]


@dataclass(frozen=True)
class Planner:
    """An agent's way to plan a turn. It only reads: the turn stores and proposes."""

    name: str  # the agent's code
    plan: ActingSide


def acts_for(agent: str) -> Callable[[ActingSide], Planner]:
    return lambda plan: Planner(agent, plan)


@cache
def planners() -> dict[str, Planner]:
    return manifests.by_name(manifests.declared("agent", Planner))


def acting_side(agent: str) -> ActingSide | None:
    return planner.plan if (planner := planners().get(agent)) else None
