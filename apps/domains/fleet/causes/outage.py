from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from apps.estate.facts.fleet.terminals import TerminalDetail
from apps.investigations.report import Claim, Confidence
from apps.investigations.topics import Refuted, Situation


class SharedCause(NamedTuple):
    name: str  # as it reads in "the drops belong to ..."
    claim: Claim


@dataclass(kw_only=True)
class Outage(Situation):
    cohort: dict[str, str]
    subject: str
    start: datetime  # the span that the tests examine: the drops, and any wider burst that they are part of
    end: datetime
    together: Claim | None = None  # that many dropped at once; None for one terminal's outage
    terminal: TerminalDetail | None = None
    mid: str | None = None
    drop_times: list[datetime] = field(default_factory=list)  # one terminal's, the one being explained first
    # Set by the first test to show a cause that other terminals share. Narrower causes give way to it.
    shared_cause: SharedCause | None = None
    # A change that did harm of its own at the same time. Its drops would blur how far the other fault reached.
    overlapping: dict[str, int] = field(default_factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, **self.cohort}

    @property
    def spread_arguments(self) -> dict[str, Any]:
        return self.arguments | self.overlapping

    def gives_way(self, rival: str) -> Refuted | None:
        if not (shared := self.shared_cause):
            return None
        drops = "The drops belong" if self.together else "The drop belongs"
        return Refuted(shared.claim.model_copy(update={"text": f"{drops} to {shared.name}, not to {rival}."}))


def confidence_if(high: bool, medium_high: bool = False) -> Confidence:
    return Confidence.HIGH if high else Confidence.MEDIUM_HIGH if medium_high else Confidence.MEDIUM
