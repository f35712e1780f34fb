"""Filing findings under their cause: what fails because a terminal is cut off or a queue is stuck is no new fault."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q

from apps.agents.incidents import filing
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import finders, subjects
from apps.agents.incidents.queues import STALLED_BY
from apps.agents.models.incidents import ACTIVE, Finding, Incident
from apps.core import clock
from apps.estate.identity import having
from apps.sensors.conditions import Kind

SILENCES = (Kind.DRIFT, Kind.PUSH_STUCK, Kind.PUSH_LOOP, Kind.UPGRADE_STALLED)
FAILURES = (Kind.PUSH_FAILED, Kind.UPGRADE_FAILED)
EXPLAINABLE = (*SILENCES, *FAILURES)
CAUSES = (Kind.OFFLINE, Kind.QUEUE_BACKLOG)
SLACK = timedelta(minutes=5)  # between two sensors' clocks
QUEUE_SLACK = timedelta(hours=1)  # a queue is seen to be stuck only after its jobs have waited
CATCHING_UP = timedelta(minutes=10)  # what a terminal is given once it is back

OPEN = Finding.objects.filter(cleared_at=None)


def reconsider(causes: Sequence[Finding]) -> None:
    """These have just been given incidents, which may explain findings that were waiting or filed elsewhere."""
    unsettled = Q(incident=None) | Q(incident__status__in=ACTIVE)
    rows = OPEN.filter(unsettled, condition__in=EXPLAINABLE, is_pinned=False)
    update_all(rows, "subject_ref", subjects(f for f in causes if f.condition == Kind.OFFLINE), due_at=clock.now())
    if any(finding.condition == Kind.QUEUE_BACKLOG for finding in causes):
        rows.filter(is_consequence=False).update(due_at=clock.now())


def welcome_back(cleared: Sequence[Finding]) -> list[Incident]:
    """Restarts the wait of what was held for these terminals. Returns the incidents that were waiting on them."""
    serials = subjects(finding for finding in cleared if finding.condition == Kind.OFFLINE)
    rows = OPEN.filter(condition__in=EXPLAINABLE)
    update_all(rows.filter(incident=None), "subject_ref", serials, due_at=clock.now() + CATCHING_UP)
    own = rows.filter(incident__status__in=ACTIVE, is_consequence=False).values_list("incident", flat=True)
    return having(Incident.objects.order_by("pk"), "pk", having(own, "subject_ref", serials))


def unexplained(due: Sequence[Finding]) -> list[Finding]:
    """Files the rest under their causes, or holds them while their terminal is away and is nobody's incident."""
    explainable = [finding for finding in due if finding.condition in EXPLAINABLE and not finding.is_pinned]
    if not explainable:
        return list(due)
    causes = Causes(explainable)
    explained: dict[tuple[Incident, int | None], list[Finding]] = defaultdict(list)
    held = []
    for finding in explainable:
        cause = causes.of(finding)
        if cause and cause.incident and cause.is_placed:
            if finding.incident != cause.incident and not causes.was_split_from(cause.incident, finding):
                explained[cause.incident, cause.brought_by_id].append(finding)
        elif cause and not finding.is_placed:
            held.append(finding)
    for (incident, brought_by), findings in explained.items():
        filing.move(findings, incident, brought_by=brought_by)
    # A return or a new incident wakes them. The time is for a cause that ends in some other way.
    update_all(OPEN, "pk", [finding.pk for finding in held], due_at=clock.now() + QUEUE_SLACK)
    gone = {finding.pk for findings in (held, *explained.values()) for finding in findings}
    update_all(OPEN, "pk", gone, was_cut_off=True)
    return [finding for finding in due if finding.pk not in gone]


class Causes:
    def __init__(self, findings: Sequence[Finding]) -> None:
        rows, serials = OPEN.prefetch_related("incident"), subjects(findings)
        self._drops = {
            drop.subject_ref: drop for drop in having(rows.filter(condition=Kind.OFFLINE), "subject_ref", serials)
        }
        backlogs = rows.filter(condition=Kind.QUEUE_BACKLOG, subject_ref__in=STALLED_BY)
        self._backlogs = {STALLED_BY[f.subject_ref]: f for f in backlogs if f.subject_ref in STALLED_BY}
        stuck = having(OPEN.filter(condition=Kind.PUSH_STUCK), "subject_ref", serials if self._backlogs else ())
        self._unsent = {(f.subject_ref, f.qualifier) for f in stuck if f.data.get("status") == "pending"}
        self._splits = set(Incident.objects.active().filter(kept_apart=True).values_list("parent", "domain"))

    def of(self, finding: Finding) -> Finding | None:
        drop = self._drops.get(finding.subject_ref)
        backlog = self._backlog_behind(finding)
        if backlog or not drop or finding.data.get("checksum_mismatch"):
            return backlog
        came_after = finding.raised_at >= drop.raised_at - SLACK
        # A terminal that refused before it dropped was there to refuse.
        return drop if came_after or (finding.condition in SILENCES and not finding.is_placed) else None

    def was_split_from(self, incident: Incident, finding: Finding) -> bool:
        return (incident.pk, finders()[finding.condition].domain) in self._splits

    def _backlog_behind(self, finding: Finding) -> Finding | None:
        if finding.condition in (Kind.PUSH_STUCK, Kind.PUSH_LOOP, Kind.DRIFT):
            is_unsent = (finding.subject_ref, finding.qualifier) in self._unsent
            return self._backlogs.get(Kind.PUSH_STUCK) if is_unsent else None
        backlog = self._backlogs.get(finding.condition)
        return backlog if backlog and finding.raised_at >= backlog.raised_at - QUEUE_SLACK else None
