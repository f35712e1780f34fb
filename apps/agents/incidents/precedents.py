"""Earlier incidents like this one: those with the whole fingerprint first, and then those with most of it."""

from collections.abc import Mapping
from typing import NamedTuple

from apps.agents.models.incidents import FINGERPRINT_PARTS, Incident, IncidentQuerySet, IncidentStatus, key_of

RECENT = 2000  # resolved incidents, among which partial matches are sought


class Precedent(NamedTuple):
    incident: Incident
    is_exact: bool
    shared: list[str]


def precedents(fingerprint: Mapping[str, str], among: IncidentQuerySet, most: int) -> list[Precedent]:
    """Resolved ones, newest first among equals. A partial match has the same failure mode, if one is given."""

    def shared(other: Mapping[str, str]) -> list[str]:
        return [part for part in FINGERPRINT_PARTS if fingerprint.get(part) and fingerprint[part] == other.get(part)]

    resolved, key = among.filter(status=IncidentStatus.RESOLVED).order_by("-pk"), key_of(fingerprint)
    found = list(resolved.filter(fingerprint_key=key)[:most])
    if len(found) < most:
        mode = fingerprint.get("failure_mode")
        others = resolved.exclude(fingerprint_key=key).filter(**{"fingerprint__failure_mode": mode} if mode else {})
        scores = {pk: len(shared(other)) for pk, other in others.values_list("pk", "fingerprint")[:RECENT]}
        best = sorted(filter(scores.__getitem__, scores), key=lambda pk: -scores[pk])[: most - len(found)]
        stored = among.in_bulk(best)
        found += [stored[pk] for pk in best]
    return [Precedent(one, one.fingerprint_key == key, shared(one.fingerprint)) for one in found]
