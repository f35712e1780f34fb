"""What an agent may aim at: the subjects of its own incident."""

from django.db.models import Q

from apps.agents.models.incidents import Domain, Incident
from apps.estate.identity import having
from apps.sensors.conditions import SubjectType
from apps.tools.action_contract import Targets


def standing(incident: Incident) -> Incident:
    """Read afresh, and followed through merges."""
    found = Incident.objects.get(pk=incident.pk)
    return standing(found.merged_into) if found.merged_into else found


def beyond(incident: Incident, targets: Targets) -> list[str]:
    """The subjects that the incident is not about. A terminal counts only while something is wrong with it."""
    named = [each.split(":", 1) for each in targets.subjects]
    failing = incident.findings.filter(cleared_at=None, subject_type=SubjectType.TERMINAL)
    serials = [ref for kind, ref in named if kind == SubjectType.TERMINAL]
    own = set(having(failing.values_list("subject_ref", flat=True), "subject_ref", serials))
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
