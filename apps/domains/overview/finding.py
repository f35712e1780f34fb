"""A watched query that is past its threshold is one incident. No agent acts on it."""

from collections.abc import Sequence
from datetime import timedelta

from apps.agents.incidents.finders import Case, Finder
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind


class Thresholds(Finder):
    agent, domain = Agent.ORCHESTRATOR, Domain.INFRA
    waits = {Kind.THRESHOLD: timedelta()}

    def describe(self, findings: Sequence[Finding]) -> Case:
        data = findings[0].data
        return Case(
            findings=findings,
            condition=Kind.THRESHOLD,
            family="threshold",
            about=About.QUERY,
            subject_ref=findings[0].subject_ref,
            severity=Severity(data["severity"]),
            domain=data["domain"],
            title=f"“{data['name']}” is {data['condition']}",
            scope=Scope(),
            cause=f"When it passed its threshold: {data['headline']} {data['problem']}".strip(),
            next_step="See its latest answer under Watched queries, and ask why.",
            investigate=False,
        )


FINDER = Thresholds()
