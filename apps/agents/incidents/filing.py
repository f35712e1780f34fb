"""Putting findings into incidents, and one incident into another. All of it runs `one_at_a_time`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from django.db.models import Max

from apps.accounts.models import User
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import Case, finders
from apps.agents.incidents.timeline import add_event, save
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import (
    ACTIVE,
    LONGEST_SUBJECT,
    EventKind,
    Finding,
    Incident,
    IncidentReport,
    IncidentStatus,
    Severity,
    key_of,
)
from apps.core import clock
from apps.estate.identity import having
from apps.policy.models import Agent

ROSE = "Severity rose"


def file(case: Case) -> None:
    """Into its open incident, which is opened if need be."""
    moving = [f for f in unchanged(case.findings) if not f.is_placed or _is_elsewhere(f, case)]
    if not moving:
        return
    if home := Incident.objects.filter(open_key=case.open_key).first():
        _restate(home, case)
    else:
        outlasted = next((finding.incident for finding in moving if not finding.is_placed), None)
        home = open_incident(case, parent=outlasted)
    move(moving, home.merged_into or home, home=home, brought_by=home.pk if home.merged_into_id else None)


def unchanged(findings: Sequence[Finding]) -> list[Finding]:
    """Triage reads without the lock. What has been cleared, moved or resolved since then stays as it now is."""
    rows = Finding.objects.filter(cleared_at=None).values_list("pk", "incident", "is_pinned", "incident__status")
    now = {
        pk: (incident, is_pinned, status in ACTIVE)
        for pk, incident, is_pinned, status in having(rows, "pk", [finding.pk for finding in findings])
    }
    return [f for f in findings if now.get(f.pk) == (f.incident_id, f.is_pinned, f.is_placed)]


def open_incident(case: Case, **fields: object) -> Incident:
    finder = finders()[case.condition]
    incident = Incident.objects.create(
        **_statement(case) | {"open_key": case.open_key} | fields,
        severity=case.severity,
        agent=finder.agent,
        domain=case.domain or finder.domain,
        subject_type=case.about,
        subject_ref=case.subject_ref[:LONGEST_SUBJECT],
        segment=case.segment,
        summary=case.title,
        started_at=min(finding.raised_at for finding in case.findings),
        review_at=clock.now(),
    )
    add_event(incident, EventKind.OPENED, f"{case.title}.", for_merchant=True, is_redacted=True)
    _draw_attention(incident)
    return incident


def move(
    findings: Sequence[Finding], incident: Incident, *, home: Incident | None = None, brought_by: int | None = None
) -> None:
    """With no `home`, as consequences of its fault. An incident that is left with little else is absorbed."""
    taken = Counter(f.incident for f in findings if f.incident and f.is_placed and f.incident != incident)
    changes = {"incident": incident, "is_consequence": home is None, "is_pinned": False, "due_at": None}
    rows, ids = Finding.objects.all(), [finding.pk for finding in findings]
    update_all(rows, "pk", ids, **changes, brought_by=brought_by, is_new=False)
    # One that is drawn from a smaller incident remembers it, so that a person can put it back.
    update_all(rows, "pk", [finding.pk for finding in findings if not finding.is_placed], home=home)
    for finding in findings:
        finding.incident, finding.due_at, finding.is_pinned = incident, None, False
    save(incident, review_at=clock.now())
    for former, count in taken.items():
        own = former.findings.filter(is_consequence=False)
        if own.filter(cleared_at=None).exists() or count < own.count():
            save(former, review_at=clock.now())
        else:
            incident.findings.filter(home=former).update(brought_by=former)
            fold(former, incident, "It is part of something wider." if home else "That incident's fault explains it.")
            save(former, open_key=None)


def fold(source: Incident, target: Incident, reason: str, user: User | None = None) -> None:
    """`source` keeps its key, so that what would have joined it joins `target`. All that it brings is marked as its."""
    source.refresh_from_db()
    target.refresh_from_db()
    before: dict[str, object] = {"wants_report": source.wants_report, "wants_notice": source.wants_notice}
    before["last_action"] = Action.objects.aggregate(last=Max("pk"))["last"]
    if user:
        before["pinned"] = list(source.findings.filter(is_pinned=True).values_list("pk", flat=True))
        source.findings.update(is_pinned=True)
    for rows in (Finding.objects.filter(incident=source), IncidentReport.objects.filter(incident=source)):
        rows.filter(brought_by=None).update(brought_by=source)
        rows.update(incident=target)
    source.merged.update(merged_into=target)
    save(source, status=IncidentStatus.MERGED, merged_into=target, joined=target, before_merge=before)
    save(source, review_at=None, wants_report=False, open_count=0)
    save(target, review_at=clock.now())
    if source.assignee_id and not target.assignee_id:
        save(target, assignee_id=source.assignee_id, borrows_assignee=True)
    raise_severity(target, source.severity)
    tell = partial(add_event, kind=EventKind.MERGED, user=user, agent=Agent.ORCHESTRATOR, is_redacted=True)
    tell(source, text=f"Merged into {target.ref}. {reason}", for_merchant=not user)
    tell(target, text=f"Took in {source.ref}: {source.title}.")


def raise_severity(incident: Incident, severity: str) -> None:
    if not incident.is_at_least(severity):
        add_event(incident, EventKind.ESCALATED, f"{ROSE} from {incident.severity} to {severity}.")
        save(incident, severity=severity, has_worsened=True)
        _draw_attention(incident)


def _restate(incident: Incident, case: Case) -> None:
    """A graver case speaks for the incident from now on."""
    gravity = finders()[case.condition].gravity
    before = Severity.rank(incident.own_severity), gravity(incident.condition)
    if (Severity.rank(case.severity), gravity(case.condition)) > before:
        raise_severity(incident, case.severity)
        raise_severity(incident.merged_into or incident, case.severity)
        save(incident, **_statement(case))


def _statement(case: Case) -> dict[str, object]:
    return {
        "condition": case.condition,
        "own_severity": case.severity,
        "title": case.title,
        "known_cause": case.cause,
        "advice": case.next_step,
        "is_worth_a_report": case.investigate,
        "scope": case.scope.model_dump(mode="json"),
        "fingerprint": (fingerprint := case.fingerprint),
        "fingerprint_key": key_of(fingerprint),
    }


def _is_elsewhere(finding: Finding, case: Case) -> bool:
    return finding.incident is not None and finding.incident.open_key != case.open_key


def _draw_attention(incident: Incident) -> None:
    if incident.is_at_least(Severity.MEDIUM):
        save(incident, wants_notice=True)
