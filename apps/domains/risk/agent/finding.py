"""A rule that floods, and holds that nobody has decided."""

from collections.abc import Sequence
from datetime import timedelta

from apps.agents.incidents.finders import Case, Finder
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind


class RiskTriage(Finder):
    agent, domain = Agent.RISK_TRIAGE, Domain.RISK
    waits = {Kind.HIT_FLOOD: timedelta(), Kind.HOLDS_AGEING: timedelta()}

    def describe(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        rule, floods = lead.subject_ref, lead.condition == Kind.HIT_FLOOD
        return Case(
            findings=findings,
            condition=lead.condition,
            family="risk",
            about=About.RISK_RULE,
            subject_ref=rule,
            severity=Severity.HIGH if floods else Severity.LOW,
            title=f"Risk rule {rule} {'has far more hits than usual' if floods else 'has holds that await a decision'}",
            scope=Scope(kind="risk", rule_id=int(rule) if rule.isdecimal() else None),
        )


FINDER = RiskTriage()
