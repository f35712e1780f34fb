"""A3: upgrades that fail or stall, by package."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import QuerySet

from apps.agents.incidents.finders import Case
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.domains.shared.deployment_cases import DeploymentFinder
from apps.estate.facts.deployments import Failures
from apps.estate.facts.rollouts.progress import NormSearch, get_rollout_norm
from apps.estate.models import DeviceUpgrade
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind


class Rollout(DeploymentFinder):
    agent, domain = Agent.ROLLOUT, Domain.ROLLOUT
    about, id_key, refusal = About.PACKAGE, "package_id", Kind.UPGRADE_FAILED
    # Each minute of waiting is one in which a bad package reaches more terminals.
    waits = {Kind.UPGRADE_FAILED: timedelta(), Kind.UPGRADE_STALLED: timedelta(minutes=2)}

    def sent(self, deployment: int) -> QuerySet[DeviceUpgrade]:
        return DeviceUpgrade.objects.filter(package_id=deployment, pushed_time__isnull=False)

    def answered(self, deployment: int) -> QuerySet[DeviceUpgrade]:
        return self.sent(deployment).filter(update_result__isnull=False)

    def usual_refusals(self, deployment: int) -> Failures | None:
        return get_rollout_norm(NormSearch(package_id=deployment)).usual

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
