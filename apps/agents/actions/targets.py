"""What an agent may aim at: the subjects of its own incident."""

from collections.abc import Collection

from django.db.models import Q

from apps.agents.models.incidents import About, Domain, Finding, Incident
from apps.estate.identity import having
from apps.sensors.conditions import SubjectType
from apps.tools.action_contract import Targets


def standing(incident: Incident) -> Incident:
    """Read afresh, and followed through merges."""
    found = Incident.objects.get(pk=incident.pk)
    return standing(found.merged_into) if found.merged_into else found


def related_to(incident: Incident) -> set[int]:
    """Its own id, and those of all that splits, merges and reopenings connect it with."""
    found: set[int] = set()
    new = {incident.pk}
    while new:
        found |= new
        rows = Incident.objects.filter(Q(pk__in=new) | Q(parent__in=new) | Q(merged_into__in=new))
        linked = rows.values_list("pk", "parent", "merged_into")
        new = {pk for row in linked for pk in row if pk} - found
    return found


def terminals_in_trouble(incident: Incident, serials: Collection[str], *, with_related: bool = False) -> set[str]:
    """An assignment has no findings of its own, so its terminals are those that lack its template."""
    failing = Finding.objects.filter(cleared_at=None, subject_type=SubjectType.TERMINAL)
    if incident.is_assignment and incident.subject_type == About.TEMPLATE:
        lacking = failing.filter(data__template_id=int(incident.subject_ref)).values_list("subject_ref", flat=True)
        return set(having(lacking, "subject_ref", serials))
    homes = related_to(incident) if with_related else {incident.pk}
    rows = having(failing.values_list("subject_ref", "incident"), "subject_ref", serials)
    return {serial for serial, home in rows if home in homes}


def beyond(incident: Incident, targets: Targets) -> list[str]:
    """The subjects that the incident is not about. A terminal counts only while something is wrong with it."""
    named = [each.split(":", 1) for each in targets.subjects]
    own = terminals_in_trouble(incident, [ref for kind, ref in named if kind == SubjectType.TERMINAL])
    return [
        f"{kind.replace('_', ' ')} {ref}"
        for kind, ref in named
        if not (ref in own if kind == SubjectType.TERMINAL else _is_about(incident, kind, ref))
    ]


def _is_about(incident: Incident, kind: str, ref: str) -> bool:
    if (incident.subject_type, incident.subject_ref) == (kind, ref):
        return True
    condition = Q(subject_type=kind, subject_ref=ref)
    match kind:
        case "platform":
            if incident.domain == Domain.INFRA:
                return True
            condition = Q(subject_type__in=[SubjectType.ALERT, SubjectType.METRIC])
        case "template" | "rollout":
            condition = Q(**{f"data__{kind}_id": int(ref)})
        case "group":
            condition = Q(attributes__group_name=ref)
        case "settlement_day":
            condition |= Q(data__settlement_date=ref)
    return incident.findings.filter(condition).exists()
