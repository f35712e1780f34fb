"""How findings become incidents. Each agent has a finder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache

from apps.agents.models.incidents import About, Domain, Finding, Severity, digest
from apps.core import clock, manifests
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent

NEARLY_ALL = 0.9


@dataclass(frozen=True, kw_only=True)
class Case:
    """Findings that belong together, and the incident that they deserve. They open it, or join it if it is open."""

    findings: Sequence[Finding]
    condition: str  # the leading one
    family: str  # cases of one family and subject are one incident
    about: About
    subject_ref: str
    severity: Severity
    title: str
    scope: Scope
    segment: Mapping[str, str] = field(default_factory=dict)
    failure_mode: str = ""  # where the condition alone says too little
    domain: str = ""  # if it is not the finder's own
    cause: str = ""  # in words, where the findings themselves say it
    next_step: str = ""  # for a person
    investigate: bool = True  # whether the orchestrator may start a report

    @property
    def open_key(self) -> str:
        return digest(self.family, self.about, self.subject_ref)

    @property
    def fingerprint(self) -> dict[str, str]:
        device = shared_attributes(self.findings, DEVICE_ATTRIBUTES)
        config = {"config_type": self.scope.config_type} if self.scope.config_type else {}
        return {"failure_mode": self.failure_mode or str(self.condition), **config, **device}


class Finder:
    """Which conditions are an agent's own, and what incidents they add up to."""

    agent: Agent
    domain: Domain
    # How long each condition must last to deserve an incident on its own. The gravest comes first.
    waits: Mapping[str, timedelta]
    # How long a finding waits before it is first compared with others.
    first_look = timedelta()

    def describe(self, findings: Sequence[Finding]) -> Case:
        """These as one case, whoever put them together."""
        raise NotImplementedError

    def cases(self, due: Sequence[Finding]) -> Iterable[Case]:
        """What the findings that are due add up to. A case may take in others, which it draws from smaller incidents.

        Each case is filed before the next is asked for.
        """
        return (self.describe([finding]) for finding in due if self.is_ripe(finding))

    def next_look(self, finding: Finding) -> datetime:
        """For one that no case took."""
        return self.ripe_at(finding)

    def ripe_at(self, finding: Finding) -> datetime:
        return finding.raised_at + self.waits[finding.condition]

    def is_ripe(self, finding: Finding) -> bool:
        return self.ripe_at(finding) <= clock.now()

    def gravity(self, condition: str) -> int:
        return -list(self.waits).index(condition)

    def leading(self, findings: Iterable[Finding]) -> Finding:
        return max(findings, key=lambda finding: self.gravity(finding.condition))


@cache
def finders() -> dict[str, Finder]:
    """By condition."""
    return {condition: finder for finder in manifests.declared("agent", Finder) for condition in finder.waits}


def grouped(findings: Iterable[Finding], by: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[by(finding)].append(finding)
    return list(groups.values())


def subjects(findings: Iterable[Finding]) -> set[str]:
    return {finding.subject_ref for finding in findings}


def shared_attributes(findings: Sequence[Finding], names: Iterable[str]) -> dict[str, str]:
    commonest = {name: Counter(f.attributes.get(name) for f in findings).most_common(1)[0] for name in names}
    return {name: value for name, (value, count) in commonest.items() if value and count >= NEARLY_ALL * len(findings)}


def sole_merchant(findings: Iterable[Finding]) -> str:
    mids = {finding.mid for finding in findings}
    return mids.pop() if len(mids) == 1 else ""
