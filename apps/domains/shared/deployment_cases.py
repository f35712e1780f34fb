"""What the configuration agent and the rollout agent share: something was sent to many terminals, and some of them
failed.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta

from django.db.models import Q

from apps.agents.incidents.finders import Case, Finder, grouped, sole_merchant, subjects
from apps.agents.models.incidents import ACTIVE, About, Finding, Incident, Severity
from apps.analysis.usual import Excess, Share, excess
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES
from apps.estate.facts.deployments import SEVERAL, Failures, Profile, cells_of, failing_segments
from apps.sensors.conditions import Kind


class DeploymentFinder(Finder):
    """A few failures are each a terminal's own; more belong to the thing that was sent."""

    waits: Mapping[str, timedelta] = {}
    about: About
    id_key: str  # in a finding's data
    refusal: Kind  # the condition that a terminal reports itself

    def terminals_sent(self, deployment: int, *, answered: bool) -> dict[str, Profile]:
        """All that it was sent to, or only those that answered."""
        raise NotImplementedError

    def usual_refusals(self, deployment: int) -> Failures | None:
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
            if deployment is not None and (len(subjects(group)) >= SEVERAL or str(deployment) in is_open):
                yield self.of_many(group, deployment)
            else:
                yield from map(self.of_one, grouped(waiting, lambda f: (f.subject_ref, f.qualifier)))

    def of_one(self, findings: Sequence[Finding]) -> Case:
        raise NotImplementedError

    def of_many(self, findings: Sequence[Finding], deployment: int | None) -> Case:
        raise NotImplementedError

    def severity(self, findings: Sequence[Finding], deployment: int | None) -> Severity:
        """Some of every deployment fail. It is high when far more do, in all or in one segment."""
        if deployment is not None and self._fails_widely(findings, deployment):
            return Severity.HIGH
        present = [finding for finding in findings if not finding.was_cut_off]
        return Severity.MEDIUM if len(subjects(present)) >= SEVERAL and sole_merchant(findings) else Severity.LOW

    def _fails_widely(self, findings: Sequence[Finding], deployment: int) -> bool:
        incident = Incident.objects.filter(subject_type=self.about, subject_ref=deployment, open_key__isnull=False)
        if incident.filter(own_severity=Severity.HIGH).exists():
            return True
        earlier = Finding.objects.filter(Q(incident__in=incident) | Q(home__in=incident), is_consequence=False)
        known = [*findings, *earlier.defer("data", "attributes")]
        if len(subjects(known)) < SEVERAL:
            return False
        answered = self.terminals_sent(deployment, answered=True)
        refused = subjects(finding for finding in known if finding.condition == self.refusal)
        if len(refused) >= SEVERAL and _are_too_many(refused, answered, self.usual_refusals(deployment)):
            return True
        # One that was away, or has yet to be sent it, is behind through no fault of the deployment.
        behind = subjects(
            finding
            for finding in known
            if not (finding.cleared_at or finding.was_cut_off)
            and (finding.condition != Kind.DRIFT or finding.subject_ref in answered)
        )
        return len(behind) >= SEVERAL and _are_too_many(behind, self.terminals_sent(deployment, answered=False), None)


def _are_too_many(failed: set[str], among: Mapping[str, Profile], usual: Failures | None) -> bool:
    def is_excessive(seen: Share) -> bool:
        return excess(seen, usual.share if usual else None) >= Excess.MARKED

    if is_excessive(Share(len(failed), len(failed | among.keys()))):
        return True
    cells = cells_of([(profile, serial in failed) for serial, profile in among.items()])
    segments = failing_segments(cells, DEVICE_ATTRIBUTES)
    return any("merchant_id" not in segment.attributes and is_excessive(segment.share) for segment in segments)
