"""Configuration that has not reached its terminals, by template."""

from collections.abc import Sequence
from datetime import timedelta

from apps.agents.incidents.finders import Case
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.domains.shared.deployment_cases import DeploymentFinder
from apps.estate.facts.config import tries
from apps.estate.facts.config.pushes import NormSearch, get_push_norm
from apps.estate.facts.deployments import Failures, Profile
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

GATHERING = timedelta(minutes=2)  # so that a template's failures arrive as one


class ConfigCompliance(DeploymentFinder):
    agent, domain = Agent.CONFIG_COMPLIANCE, Domain.CONFIG
    about, id_key, refusal = About.TEMPLATE, "template_id", Kind.PUSH_FAILED
    waits = {
        Kind.PUSH_FAILED: GATHERING,
        Kind.PUSH_LOOP: GATHERING,
        Kind.PUSH_STUCK: GATHERING,
        Kind.DRIFT: timedelta(minutes=10),
    }

    def terminals_sent(self, deployment: int, *, answered: bool) -> dict[str, Profile]:
        return tries.terminals_sent(deployment, answered=answered)

    def usual_refusals(self, deployment: int) -> Failures | None:
        return get_push_norm(NormSearch(template_id=deployment)).refused

    def of_one(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        return Case(
            findings=findings,
            condition=lead.condition,
            failure_mode=_failure_mode(lead),
            family=f"config {lead.qualifier}",
            about=About.TERMINAL,
            subject_ref=lead.subject_ref,
            severity=Severity.LOW,
            title=f"Terminal {lead.subject_ref} has not taken its {_what(lead)}",
            scope=Scope(kind="push", serial_number=lead.subject_ref, config_type=_config_type(lead)),
        )

    def of_many(self, findings: Sequence[Finding], deployment: int | None) -> Case:
        lead, severity = self.leading(findings), self.severity(findings, deployment)
        what = f"Template {deployment} ({_what(lead)})" if deployment is not None else f"The {_what(lead)}"
        return Case(
            findings=findings,
            condition=lead.condition,
            failure_mode=_failure_mode(lead),
            family="config",
            about=self.about,
            subject_ref=str(deployment or ""),
            severity=severity,
            title=f"{what} {'is failing widely' if severity == Severity.HIGH else 'has missed some terminals'}",
            scope=Scope(kind="push", template_id=deployment, config_type=_config_type(lead)),
        )


def _config_type(finding: Finding) -> str | None:
    return finding.data.get("config_type") or finding.qualifier or None


def _what(finding: Finding) -> str:
    return f"{(_config_type(finding) or '').removesuffix('_config')} configuration".strip()


def _failure_mode(finding: Finding) -> str:
    return "push.checksum_mismatch" if finding.data.get("checksum_mismatch") else ""


FINDER = ConfigCompliance()
