"""Undoing a merge, in whatever order merges were made. All of it runs `one_at_a_time`.

Merged incidents form a tree by `joined`, and each finding and report names the one that brought it. So an incident
leaves with its own branch, and those above it lose what only that branch gave them.
"""

from collections.abc import Sequence

from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.finders import finders
from apps.agents.incidents.timeline import request_turn, save
from apps.agents.models.incidents import Finding, Incident, IncidentReport, IncidentStatus, Severity


def unfold(part: Incident, whole: Incident) -> None:
    family = [whole, *whole.merged.order_by("pk")]
    branch = _branch(part, family)
    before = part.before_merge
    for rows in (Finding.objects.filter(incident=whole), IncidentReport.objects.filter(incident=whole)):
        rows.filter(brought_by__in=branch).update(incident=part)
    if "pinned" in before:
        part.findings.update(is_pinned=False)
        update_all(part.findings.all(), "pk", before["pinned"], is_pinned=True)
    else:
        _overrule_triage(part, whole)
    for rows in (Finding.objects.all(), IncidentReport.objects.all()):
        rows.filter(brought_by=part).update(brought_by=None)
    Incident.objects.filter(pk__in=[each.pk for each in branch]).update(merged_into=part)
    status = IncidentStatus.ACKNOWLEDGED if part.acknowledged_at else IncidentStatus.OPEN
    wants = {name: before.get(name, False) for name in ("wants_report", "wants_notice")}
    save(part, status=status, merged_into=None, joined=None, before_merge={}, **wants)
    acted = whole.actions.filter(pk__gt=before.get("last_action") or 0)
    if not part.parent_id and acted.exists():  # caps follow parents, so that undoing a merge earns no new one
        save(part, parent=whole)
    rest = [each for each in family if each not in branch]
    for incident in rest:
        _take_back(incident, _branch(incident, rest))
    request_turn(part, "Its merge was undone")


def if_free(open_key: str) -> str | None:
    return None if Incident.objects.filter(open_key=open_key).exists() else open_key


def _branch(top: Incident, family: Sequence[Incident]) -> list[Incident]:
    branch = [top]
    for incident in branch:
        branch += [each for each in family if each.joined_id == incident.pk]
    return branch


def _overrule_triage(part: Incident, whole: Incident) -> None:
    """Triage made the merge, and would make it again. It may also have drawn findings off before it did."""
    drawn = whole.findings.filter(home=part, brought_by=None)
    drawn.update(incident=part, brought_by=part)
    part.findings.filter(home=part, brought_by=part).update(is_consequence=False)
    part.findings.update(is_pinned=True)
    save(part, parent=part.parent or whole, kept_apart=True)
    own = list(part.findings.filter(home=part, condition=part.condition))
    if own and not part.open_key:
        save(part, open_key=if_free(finders()[part.condition].describe(own).open_key))


def _take_back(incident: Incident, branch: Sequence[Incident]) -> None:
    changes: dict[str, object] = {}
    if (severity := max((each.own_severity for each in branch), key=Severity.rank)) != incident.severity:
        changes |= {"severity": severity, "has_worsened": False}
    lenders = [each.assignee_id for each in branch if each.assignee_id and not each.borrows_assignee]
    if incident.borrows_assignee and incident.assignee_id not in lenders:
        changes |= {"assignee_id": next(iter(lenders), None), "borrows_assignee": bool(lenders)}
    if changes:
        save(incident, **changes)
