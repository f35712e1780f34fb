"""Earlier incidents like this one, and what was done about them."""

from dataclasses import dataclass

from apps.agents.models.decisions import Action, Decision
from apps.agents.models.incidents import FINGERPRINT_PARTS, Incident, IncidentStatus

RECALLED = 5
SEARCHED_FOR_A_PART = 200


@dataclass(frozen=True)
class Precedent:
    ref: str
    is_exact: bool
    hypothesis: str
    tools: list[str]  # those that were carried out
    needed_a_person: bool
    resolution: str


def precedents_of(incident: Incident) -> list[Precedent]:
    """Those with the whole fingerprint, then those with most of it. The latest come first."""
    past = Incident.objects.filter(status=IncidentStatus.RESOLVED, agent=incident.agent).order_by("-pk")
    found = list(past.filter(fingerprint_key=incident.fingerprint_key)[:RECALLED])
    if len(found) < RECALLED:
        others = past.filter(condition=incident.condition).exclude(fingerprint_key=incident.fingerprint_key)
        found += sorted(others[:SEARCHED_FOR_A_PART], key=lambda other: -_shared_parts(incident, other))
    found = found[:RECALLED]
    hypotheses = dict(Decision.objects.filter(incident__in=found).order_by("-pk").values_list("incident", "hypothesis"))
    done = set(Action.objects.filter(incident__in=found, state=Action.State.SUCCEEDED).values_list("incident", "tool"))
    return [
        Precedent(
            ref=other.ref,
            is_exact=other.fingerprint_key == incident.fingerprint_key,
            hypothesis=hypotheses.get(other.pk, ""),
            tools=sorted(tool for pk, tool in done if pk == other.pk),
            needed_a_person=bool(other.escalated_at or other.resolved_by_id),
            resolution=other.resolution,
        )
        for other in found
    ]


def _shared_parts(one: Incident, other: Incident) -> int:
    known = [part for part in FINGERPRINT_PARTS if one.fingerprint.get(part)]
    return sum(one.fingerprint[part] == other.fingerprint.get(part) for part in known)
