"""One incident for each database, however many of its tables are at fault."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from apps.agents.incidents.finders import Case, Finder, grouped
from apps.agents.models.incidents import About, Domain, Finding, Severity
from apps.core import wording
from apps.estate.errors import SOURCE_NAMES
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

MOST_NAMED = 3
NEXT_STEPS: dict[str, str] = {
    Kind.SOURCE_STALE: "Check the replication, and then that the system which writes there is up.",
    Kind.SOURCE_UNSOUND: "Run estate_check, which suggests a mapping.",
}


class Sources(Finder):
    agent, domain = Agent.INFRA, Domain.INFRA
    waits = {Kind.SOURCE_STALE: timedelta(), Kind.SOURCE_UNSOUND: timedelta()}

    def cases(self, due: Sequence[Finding]) -> Iterable[Case]:
        return map(self.describe, grouped(due, lambda finding: finding.subject_ref))

    def describe(self, findings: Sequence[Finding]) -> Case:
        lead = self.leading(findings)
        names = sorted({finding.data["table"] for finding in findings if finding.condition == lead.condition})
        shown = names[:MOST_NAMED] + ["other tables"] * (len(names) > MOST_NAMED)
        where = f" in {wording.listed(shown)}" if all(names) else ""
        state = "is stale" if lead.condition == Kind.SOURCE_STALE else "fails a check"
        return Case(
            findings=findings,
            condition=lead.condition,
            family="source",
            about=About.SOURCE,
            subject_ref=lead.subject_ref,
            severity=Severity.HIGH,
            title=f"The {SOURCE_NAMES[lead.subject_ref]} database {state}{where}",
            scope=Scope(kind="infra"),
            cause=lead.data["text"],
            next_step=NEXT_STEPS[lead.condition],
            investigate=False,
        )


FINDER = Sources()
