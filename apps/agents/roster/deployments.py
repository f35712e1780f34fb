"""What A2 and A3 share: something was sent to many terminals, and some of them failed."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet

from apps.agents.models.incidents import ACTIVE, About, Finding, Incident, Severity
from apps.agents.roster import Case, Finder, grouped, sole_merchant, subjects
from apps.analysis.usual import Excess, Share, excess
from apps.tools.cohorts import DEVICE_ATTRIBUTES
from apps.tools.deployments import cells_of, failing_segments, with_profiles

FEWEST_TO_GROUP = 3
FEWEST_TO_ALARM = 5


class DeploymentFinder(Finder):
    """A few failures are each a terminal's own; more belong to the thing that was sent."""

    waits: Mapping[str, timedelta] = {}
    about: About
    id_key: str  # in a finding's data

    def sent(self, deployment: int) -> QuerySet[Any]:
        """A row for each time that it was sent to a terminal."""
        raise NotImplementedError

    def deployment_of(self, finding: Finding) -> int | None:
        value = finding.data.get(self.id_key)
        return value if isinstance(value, int) else None

    def describe(self, findings: Sequence[Finding]) -> Case:
        if len(subjects(findings)) == 1:
            return self.of_one(findings)
        return self.of_many(findings, self.deployment_of(self.leading(findings)))

    def cases(self, due: Sequence[Finding]) -> Iterator[Case]:
        ripe = list(filter(self.is_ripe, due))
        if not ripe:
            return
        alone = Finding.objects.filter(
            Q(incident__status__in=ACTIVE, incident__subject_type=About.TERMINAL, incident__kept_apart=False),
            cleared_at=None,
            condition__in=self.waits,
            is_consequence=False,
            is_pinned=False,
        )
        grouping = Incident.objects.filter(subject_type=self.about, open_key__isnull=False)
        is_open = set(grouping.values_list("subject_ref", flat=True))
        for group in grouped([*ripe, *alone.prefetch_related("incident")], self.deployment_of):
            deployment, waiting = self.deployment_of(group[0]), [f for f in group if not f.is_placed]
            if not waiting:
                continue
            if deployment is not None and (len(subjects(group)) >= FEWEST_TO_GROUP or str(deployment) in is_open):
                yield self.of_many(group, deployment)
            else:
                yield from map(self.of_one, grouped(waiting, lambda f: (f.subject_ref, f.qualifier)))

    def of_one(self, findings: Sequence[Finding]) -> Case:
        raise NotImplementedError

    def of_many(self, findings: Sequence[Finding], deployment: int | None) -> Case:
        raise NotImplementedError

    def severity(self, findings: Sequence[Finding], deployment: int | None) -> Severity:
        """Some of every deployment fail. It is high when far more do, in all or in one segment."""
        if deployment is not None:
            earlier = Incident.objects.filter(subject_type=self.about, subject_ref=deployment, open_key__isnull=False)
            if earlier.filter(severity=Severity.HIGH).exists():
                return Severity.HIGH
            failed = subjects(findings).union(
                Finding.objects.filter(home__in=earlier, is_consequence=False).values_list("subject_ref", flat=True)
            )
            if len(failed) >= FEWEST_TO_ALARM and self._fails_widely(failed, deployment):
                return Severity.HIGH
        return Severity.MEDIUM if len(subjects(findings)) > 1 and sole_merchant(findings) else Severity.LOW

    def _fails_widely(self, failed: set[str], deployment: int) -> bool:
        profiles = {row[0]: profile for profile, row in with_profiles(self.sent(deployment), "serial_number")}
        if excess(Share(len(failed), len(failed | profiles.keys())), None) >= Excess.MARKED:
            return True
        cells = cells_of([(profile, serial in failed) for serial, profile in profiles.items()])
        return any(
            "merchant_id" not in segment.attributes and excess(segment.share, None) >= Excess.MARKED
            for segment in failing_segments(cells, DEVICE_ATTRIBUTES)
        )
