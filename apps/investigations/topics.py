"""A topic is a kind of question: how to get one's bearings, and the candidate causes, each with its test."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

from apps.core import manifests
from apps.estate.facts.records import Records
from apps.investigations.evidence import Inquiry
from apps.investigations.report import Claim, Confidence, Culprit, SuggestedAction


@dataclass(kw_only=True)
class Situation:
    """What happened, before anyone asks why. A topic extends it with the facts that its causes' tests share."""

    claims: list[Claim]
    confidence: Confidence = Confidence.HIGH  # a ceiling on whatever is concluded from it


@dataclass(kw_only=True)
class Answer(Situation):
    """A look-up's whole answer. There is no cause to seek."""

    headline: str


@dataclass(kw_only=True)
class NothingUnusual(Answer):
    """The premise is false, or this is normal. The first claim says so, and refutes every candidate cause."""


@dataclass(kw_only=True)
class Supported:
    headline: str  # the answer in one sentence, naming the culprit
    claims: list[Claim]
    culprit: Culprit = field(default_factory=dict)
    confidence: Confidence = Confidence.HIGH  # what this test alone earns; open rivals lower it
    weight: float = 0  # of several supported causes the heaviest leads, and then the one of lowest rank
    would_confirm: list[str] = field(default_factory=list)
    actions: list[SuggestedAction] = field(default_factory=list)


@dataclass
class Refuted:
    claim: Claim


@dataclass
class Untested:
    """The data is there, but cannot decide. A read that fails needs no handling: `diagnose` records it as Missing."""

    reason: str
    would_confirm: str = ""


class Missing(Untested):
    """The test could not run: its data is missing, hidden or beyond the budget."""


Verdict = Supported | Refuted | Untested
S = TypeVar("S", bound=Situation)
Test = Callable[[Inquiry, S], Verdict]
Elaboration = Callable[[Inquiry, S], None]


@dataclass(frozen=True)
class Cause(Generic[S]):
    name: str
    statement: str
    rank: int
    test: Test[S]


class Topic(Generic[S]):
    """`orient` may raise NeedsInput; `limitation` is what always holds; `records` must cover the time asked about."""

    def __init__(
        self, kind: str, orient: Callable[[Inquiry], S | Answer], limitation: str, records: Records | None = None
    ) -> None:
        self.kind, self.orient, self.limitation, self.records = kind, orient, limitation, records
        self.causes: list[Cause[S]] = []
        self.elaborations: list[Elaboration[S]] = []

    def cause(self, name: str, statement: str, *, rank: int) -> Callable[[Test[S]], Test[S]]:
        """Declare a candidate cause. Causes are tested and listed by rank, lowest first."""

        def register(test: Test[S]) -> Test[S]:
            self.causes = sorted([*self.causes, Cause(name, statement, rank, test)], key=lambda cause: cause.rank)
            return test

        return register

    def elaborates(self, step: Elaboration[S]) -> Elaboration[S]:
        """Declare a step that adds to the report once its cause is set: money, recovery, context."""
        self.elaborations.append(step)
        return step


@cache
def all_topics() -> dict[str, Topic[Any]]:
    return {topic.kind: topic for topic in manifests.declared("causes", Topic)}
