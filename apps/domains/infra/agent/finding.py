"""A8: alerts, gauges that trend to failure, and queues that do not move."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from apps.agents.incidents.finders import Case, Finder
from apps.agents.incidents.queues import scope_of_queue
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

LONGEST_NAME = 100
# Any other word counts as a warning.
ALERT_SEVERITIES = dict.fromkeys(("critical", "fatal", "emergency", "page"), Severity.CRITICAL)
ALERT_SEVERITIES |= dict.fromkeys(("error", "high", "major"), Severity.HIGH)
ALERT_SEVERITIES |= dict.fromkeys(("info", "informational", "none", "low", "debug"), Severity.LOW)


class Infra(Finder):
    agent, domain = Agent.INFRA, Domain.INFRA
    # Alertmanager keeps the thresholds, and has done its own waiting.
    waits = {Kind.ALERT: timedelta(), Kind.QUEUE_BACKLOG: timedelta(minutes=2), Kind.TREND: timedelta()}

    def describe(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        ref = lead.subject_ref
        case = partial(Case, findings=findings, condition=lead.condition, family="infra", scope=Scope(kind="infra"))
        if lead.condition == Kind.QUEUE_BACKLOG:
            title, scope = f"The {ref} queue is not moving", scope_of_queue(ref)
            return case(about=About.QUEUE, subject_ref=ref, severity=Severity.HIGH, title=title, scope=scope)
        if lead.condition == Kind.TREND:
            signal, instance = _name(lead, "signal") or ref, _name(lead, "instance")
            title = f"The gauge {signal}{f' on {instance}' if instance else ''} is trending to failure"
            mode = f"trend {signal}"
            return case(about=About.METRIC, subject_ref=ref, severity=Severity.HIGH, title=title, failure_mode=mode)
        name = _name(lead, "name") or ref
        severity = ALERT_SEVERITIES.get(_name(lead, "severity").lower(), Severity.MEDIUM)
        title = f"Alert {name} is firing"
        return case(about=About.ALERT, subject_ref=name, severity=severity, title=title, failure_mode=f"alert {name}")


def _name(finding: Finding, key: str) -> str:
    return " ".join(str(finding.data.get(key) or "").split())[:LONGEST_NAME]


FINDER = Infra()
