"""Terminals that are offline, flapping or on the wrong time, from the fleet down to one terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from apps.agents.incidents.finders import Case, Finder, grouped, shared_attributes, sole_merchant, subjects
from apps.agents.models.incidents import ACTIVE, About, Domain, Finding, Incident, Severity
from apps.core import clock
from apps.domains.fleet.agent.cohorts import Cluster, clusters, fits
from apps.domains.fleet.learning import SILENCE, silence_key
from apps.estate import identity
from apps.estate.facts.cohorts import describe
from apps.estate.facts.fleet.offline import LONGEST_HABIT
from apps.estate.facts.fleet.profiles import PROFILED
from apps.estate.facts.fleet.together import A_WHOLE_SITE, SPREADING, TOGETHER
from apps.investigations.scope.subject import Scope
from apps.policy import learned
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

MERCHANT_WAIT = timedelta(minutes=10)
WIDE = (About.COHORT, About.FLEET)
SCATTERED = "no one segment"
STATES: Mapping[str, str] = {Kind.OFFLINE: "offline", Kind.FLAPPING: "flapping", Kind.CLOCK_SKEW: "on the wrong time"}


class FleetHealth(Finder):
    agent, domain = Agent.FLEET_HEALTH, Domain.FLEET
    waits = {
        Kind.OFFLINE: timedelta(minutes=SILENCE.default),
        Kind.FLAPPING: timedelta(minutes=30),
        Kind.CLOCK_SKEW: MERCHANT_WAIT,
    }
    first_look = timedelta(minutes=3)
    silences: Mapping[str, float] = {}  # read once for each batch

    def cases(self, due: Sequence[Finding]) -> Iterator[Case]:
        self.silences = learned.values_of(SILENCE.name)
        for alike in grouped(filter(_is_news, due), lambda finding: finding.condition):
            yield from self._joining(alike)
            yield from self._cohorts(alike)
            yield from self._merchants([finding for finding in alike if not finding.is_placed])
        yield from super().cases([finding for finding in due if not finding.is_placed])

    def ripe_at(self, finding: Finding) -> datetime:
        if not _is_news(finding):
            return finding.raised_at + LONGEST_HABIT
        minutes = self.silences.get(silence_key(finding.attributes), self.silences.get(learned.EVERY_FINGERPRINT))
        if minutes and finding.condition == Kind.OFFLINE:
            return finding.raised_at + timedelta(minutes=minutes)
        return super().ripe_at(finding)

    def next_look(self, finding: Finding) -> datetime:
        with_its_shop = finding.raised_at + MERCHANT_WAIT
        return with_its_shop if _is_news(finding) and with_its_shop > clock.now() else self.ripe_at(finding)

    def describe(self, findings: Sequence[Finding]) -> Case:
        if len(subjects(findings)) == 1:
            serial = findings[0].subject_ref
            return self._case(
                findings, About.TERMINAL, serial, Severity.LOW, f"Terminal {serial}", serial_number=serial
            )
        if sole_merchant(findings):
            return self._of_merchant(findings)
        return self._of_cluster(Cluster(findings, shared_attributes(findings, PROFILED)))

    def _joining(self, due: Sequence[Finding]) -> Iterator[Case]:
        """Once most of an outage is over, a drop is likelier to be a stray than a part of it."""
        wider = Incident.objects.active().filter(condition=due[0].condition, subject_type__in=WIDE, kept_apart=False)
        for incident in wider.exclude(subject_ref=SCATTERED).order_by("-size"):
            fitting = [
                finding
                for finding in due
                if finding.incident_id is None
                and fits(finding, incident.segment)
                and finding.raised_at >= incident.started_at - TOGETHER
            ]
            if fitting and 2 * incident.open_count >= incident.finding_count:
                yield self._of_cluster(Cluster(fitting, incident.segment, incident.subject_type == About.FLEET))

    def _cohorts(self, due: Sequence[Finding]) -> Iterator[Case]:
        """Searches even if all have joined a cohort, which may be the edge of something wider."""
        new = [finding for finding in due if finding.is_new and not _is_in(finding, About.FLEET)]
        if not new:
            return
        nearby = _movable(due[0].condition).filter(raised_at__gte=min(finding.raised_at for finding in new) - SPREADING)
        pool = [f for f in _same_objects(nearby, due) if _is_news(f) and not _is_in(f, About.FLEET)]
        # An outage's stragglers make no new crowd: it would be the same one again.
        pool = [finding for finding in pool if finding.is_new or finding.is_placed or not finding.incident_id]
        for cluster in clusters(pool, {finding.pk for finding in new}):
            if settled := _beside_open_cohorts(cluster):
                yield self._of_cluster(settled)

    def _merchants(self, due: Sequence[Finding]) -> Iterator[Case]:
        waited = [finding for finding in due if finding.mid and finding.raised_at + MERCHANT_WAIT <= clock.now()]
        if not waited:
            return
        latest = {finding.mid: finding.raised_at for finding in sorted(waited, key=lambda finding: finding.raised_at)}
        own = _same_objects(identity.having(_movable(due[0].condition), "mid", latest), due)
        together = [
            finding
            for finding in own
            if _is_news(finding)
            and finding.mid in latest
            and not _is_in(finding, *WIDE)
            and (_is_in(finding, About.MERCHANT) or abs(finding.raised_at - latest[finding.mid]) <= TOGETHER)
        ]
        shops = [shop for shop in grouped(together, lambda finding: finding.mid) if len(shop) > 1]
        installed = Counter(identity.owners(identity.serials_of([shop[0].mid for shop in shops])).values())
        for shop in shops:
            if len(shop) >= min(A_WHOLE_SITE, installed[shop[0].mid] / 2):
                yield self._of_merchant(shop)

    def _of_merchant(self, findings: Sequence[Finding]) -> Case:
        mid = findings[0].mid
        return self._case(findings, About.MERCHANT, mid, Severity.MEDIUM, f"Terminals of MID {mid}", mid=mid)

    def _of_cluster(self, cluster: Cluster) -> Case:
        if cluster.is_fleet:
            return self._case(cluster.findings, About.FLEET, "", Severity.CRITICAL, "Terminals across the fleet")
        named = describe(dict(sorted(cluster.segment.items()))) or SCATTERED
        who = f"Terminals {'in' if min(cluster.segment, default='') == 'area' else 'with'} {named}"
        who = who if cluster.segment else "Scattered terminals"
        return self._case(cluster.findings, About.COHORT, named, Severity.HIGH, who, cluster.segment)

    def _case(
        self,
        findings: Sequence[Finding],
        about: About,
        ref: str,
        severity: Severity,
        who: str,
        segment: Mapping[str, str] | None = None,
        **scope: str,
    ) -> Case:
        condition = self.leading(findings).condition
        is_skew = condition == Kind.CLOCK_SKEW
        look_up = "lookup.terminal" if about == About.TERMINAL else "lookup.fleet"
        return Case(
            findings=findings,
            condition=condition,
            family="clock" if is_skew else "presence",
            about=about,
            subject_ref=ref,
            severity=severity,
            title=f"{who} {'is' if about == About.TERMINAL else 'are'} {STATES[condition]}",
            scope=Scope.model_validate({"kind": look_up if is_skew else "offline", "segment": segment or {}, **scope}),
            segment=segment or {},
        )


def _is_news(finding: Finding) -> bool:
    return not finding.data.get("habitual")


def _is_in(finding: Finding, *about: About) -> bool:
    return finding.incident is not None and finding.is_placed and finding.incident.subject_type in about


def _movable(condition: str) -> QuerySet[Finding]:
    """What a person has resolved is left alone until it is due again."""
    unsettled = (
        Q(incident=None) | Q(due_at__lte=clock.now()) | Q(incident__status__in=ACTIVE, incident__kept_apart=False)
    )
    rows = Finding.objects.filter(unsettled, cleared_at=None, condition=condition, is_pinned=False)
    return rows.prefetch_related("incident").order_by("pk")


def _same_objects(stored: Sequence[Finding] | QuerySet[Finding], due: Sequence[Finding]) -> list[Finding]:
    """So that filing one marks it as placed for whoever holds it."""
    held = {finding.pk: finding for finding in due}
    return [held.get(finding.pk, finding) for finding in stored]


def _beside_open_cohorts(cluster: Cluster) -> Cluster | None:
    """A cluster takes over a cohort that it holds nearly whole and outgrows. Any other cohort keeps its members."""
    if cluster.is_fleet:
        return cluster
    members = list(cluster.findings)
    for held in grouped([f for f in members if _is_in(f, About.COHORT)], lambda finding: finding.incident_id):
        cohort = held[0].incident
        if cohort is None or cohort.segment == cluster.segment:
            continue
        is_whole = 3 * len(held) >= 2 * cohort.open_findings().filter(condition=held[0].condition).count()
        outgrows = 3 * len(held) <= 2 * len(cluster.findings)
        if is_whole and (outgrows or not cohort.segment):
            continue
        if not outgrows:
            return None  # another name for the same outage
        members = [finding for finding in members if finding.incident_id != cohort.pk]
    return Cluster(members, cluster.segment) if members else None


FINDER = FleetHealth()
