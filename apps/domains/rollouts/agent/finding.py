"""Upgrades that fail or stall, by package."""

from collections.abc import Sequence
from datetime import timedelta

from apps.agents.incidents.finders import Case
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.domains.shared.deployment_cases import DeploymentFinder
from apps.estate.facts.deployments import Failures, Profile
from apps.estate.facts.rollouts import upgrades
from apps.estate.facts.rollouts.progress import usual_first_tries
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind


class Rollout(DeploymentFinder):
    agent, domain = Agent.ROLLOUT, Domain.ROLLOUT
    about, id_key, refusal = About.PACKAGE, "package_id", Kind.UPGRADE_FAILED
    # Each minute of waiting is one in which a bad package reaches more terminals.
    waits = {Kind.UPGRADE_FAILED: timedelta(), Kind.UPGRADE_STALLED: timedelta(minutes=2)}

    def terminals_sent(self, deployment: int, *, answered: bool) -> dict[str, Profile]:
        return upgrades.terminals_sent(deployment, answered=answered)

    def usual_refusals(self, deployment: int) -> Failures | None:
        return usual_first_tries(deployment)

    def of_one(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        return Case(
            findings=findings,
            condition=lead.condition,
            family=f"upgrade {lead.qualifier}",
            about=About.TERMINAL,
            subject_ref=lead.subject_ref,
            severity=Severity.LOW,
            title=f"Terminal {lead.subject_ref} has not installed package {lead.qualifier}",
            scope=Scope(kind="rollout", serial_number=lead.subject_ref, package_id=self.deployment_of(lead)),
        )

    def of_many(self, findings: Sequence[Finding], deployment: int | None) -> Case:
        lead, severity = self.leading(findings), self.severity(findings, deployment)
        state = "is failing widely" if severity == Severity.HIGH else "has missed some terminals"
        return Case(
            findings=findings,
            condition=lead.condition,
            family="upgrade",
            about=self.about,
            subject_ref=str(deployment or ""),
            severity=severity,
            title=f"Package {lead.qualifier} {state}",
            scope=Scope(kind="rollout", package_id=deployment),
        )


FINDER = Rollout()
