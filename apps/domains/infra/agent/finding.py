"""Alerts, gauges that trend to failure, and queues that do not move."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from apps.agents.incidents.finders import Case, Finder, grouped
from apps.agents.incidents.queues import scope_of_queue
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

LONGEST_NAME = 100
# Any other word counts as a warning.
SEVERITY_WORDS = {
    Severity.CRITICAL: "critical crit fatal emergency emerg disaster panic alert urgent page p0 p1 sev0 sev1",
    Severity.HIGH: "error err high major severe p2 sev2",
    Severity.LOW: "info informational information notice none low debug p4 p5 sev4 sev5",
}
ALERT_SEVERITIES = {word: severity for severity, words in SEVERITY_WORDS.items() for word in words.split()}


class Infra(Finder):
    agent, domain = Agent.INFRA, Domain.INFRA
    # Alertmanager keeps the thresholds, and has done its own waiting.
    waits = {Kind.ALERT: timedelta(), Kind.QUEUE_BACKLOG: timedelta(minutes=2), Kind.TREND: timedelta()}

    def cases(self, due: Sequence[Finding]) -> Iterator[Case]:
        """A storm of one alert on many instances is filed at once."""
        yield from super().cases([finding for finding in due if finding.condition != Kind.ALERT])
        alerts = [finding for finding in due if finding.condition == Kind.ALERT]
        yield from map(self.describe, grouped(alerts, lambda alert: _name(alert, "name") or alert.subject_ref))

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
        severity = max(map(_severity, findings), key=Severity.rank)
        title = f"Alert {name} is firing"
        return case(about=About.ALERT, subject_ref=name, severity=severity, title=title, failure_mode=f"alert {name}")


def _severity(alert: Finding) -> Severity:
    word = "".join(filter(str.isalnum, _name(alert, "severity").lower()))
    return ALERT_SEVERITIES.get(word, Severity.MEDIUM)


def _name(finding: Finding, key: str) -> str:
    return " ".join(str(finding.data.get(key) or "").split())[:LONGEST_NAME]


FINDER = Infra()
