"""Observations become findings.

A sweep reports in order, and may date a condition from long before it last cleared, so its order decides. So does
that of alerts, whose latest delivery is their state. What other sensors send may arrive in any order, so times decide.
"""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max

from apps.agents.incidents.bulk import update_each
from apps.agents.incidents.finders import finders
from apps.agents.incidents.impact import SIZES
from apps.agents.models.incidents import Finding, Incident, digest
from apps.core import clock
from apps.sensors.conditions import Kind, Source, SubjectType
from apps.sensors.models import Observation

BATCH = 1000
IN_ORDER = (Source.SWEEP, Source.ALERTMANAGER)
COPIED = ("subject_type", "subject_ref", "qualifier", "mid", "attributes", "data")


def record_batch() -> list[Finding] | None:
    """Returns the findings that it cleared, or None if no observation was waiting."""
    # Unlike `triaged=False`, which becomes NOT triaged, this can use the index.
    batch = list(Observation.objects.filter(triaged__in=[False]).order_by("pk")[:BATCH])
    if not batch:
        return None
    keyed = [(_key(seen), seen) for seen in batch if seen.kind in finders()]
    ledger = Ledger({key for key, _ in keyed})
    latest = _latest([seen for seen in batch if seen.source not in IN_ORDER])
    for key, seen in keyed:
        if seen.source not in IN_ORDER and _is_overtaken(seen, latest.get((key, not seen.clears))):
            continue
        if seen.clears:
            ledger.clear(key, seen)
        else:
            ledger.raise_(key, seen)
    ledger.store()
    Observation.objects.filter(pk__in=[seen.pk for seen in batch]).update(triaged=True)
    return ledger.cleared


def _key(seen: Observation) -> str:
    """An alert has one finding at a time, whatever start its deliveries give."""
    return digest(seen.kind, seen.subject_ref, "" if seen.kind == Kind.ALERT else seen.qualifier)


def _whose(seen: Observation) -> str:
    """What is wrong with a day's payouts may be one merchant's alone."""
    return seen.data.get("mid") or "" if seen.subject_type == SubjectType.SETTLEMENT_DAY else seen.mid


def _latest(unordered: Sequence[Observation]) -> dict[tuple[str, bool], datetime]:
    """When each condition was last raised, and last cleared."""
    rows = Observation.objects.filter(
        subject_ref__in={seen.subject_ref for seen in unordered}, kind__in={seen.kind for seen in unordered}
    )
    last = rows.values_list("kind", "subject_ref", "qualifier", "clears").annotate(Max("occurred_at"))
    return {(digest(*fact), clears): moment for *fact, clears, moment in last}


def _is_overtaken(seen: Observation, opposite_at: datetime | None) -> bool:
    if opposite_at is None:
        return False
    return opposite_at > seen.occurred_at if seen.clears else opposite_at >= seen.occurred_at


class Ledger:
    def __init__(self, keys: set[str]) -> None:
        self._open = {finding.key: finding for finding in Finding.objects.filter(key__in=keys, cleared_at=None)}
        self._restated: set[str] = set()
        self._resized: set[int | None] = set()
        self._shared: set[int | None] = set()
        self.cleared: list[Finding] = []

    def raise_(self, key: str, seen: Observation) -> None:
        finding = self._open.get(key)
        if finding is None:
            copied = {name: getattr(seen, name) for name in COPIED}
            copied["mid"] = _whose(seen)
            finding = self._open[key] = Finding(key=key, condition=seen.kind, raised_at=seen.occurred_at, **copied)
        elif seen.occurred_at >= finding.raised_at or seen.source in IN_ORDER:
            # A shop that closed as usual and has failed to open is news from that moment.
            if finding.data.get("habitual") and seen.data.get("habitual") is False:
                finding.raised_at, finding.is_new = seen.occurred_at, True
            if any(finding.data.get(name) != seen.data[name] for name in SIZES if name in seen.data):
                self._resized.add(finding.incident_id)
            if seen.subject_type == SubjectType.SETTLEMENT_DAY and finding.mid not in ("", _whose(seen)):
                finding.mid = ""  # for good: what was written for one merchant must never pass to another
                self._shared |= {finding.incident_id, finding.home_id, finding.brought_by_id}
            finding.data |= seen.data
        finding.raised_at = min(finding.raised_at, clock.now())
        if finding.incident_id is None:
            finding.due_at = finding.raised_at + finders()[seen.kind].first_look
        self._restated.add(key)

    def clear(self, key: str, seen: Observation) -> None:
        if finding := self._open.pop(key, None):
            finding.cleared_at, finding.due_at = max(min(seen.occurred_at, clock.now()), finding.raised_at), None
            self.cleared.append(finding)

    def store(self) -> None:
        """One that cleared before it had an incident is of no more use: its observations remain."""
        ended = [finding for finding in self.cleared if finding.incident_id]
        Finding.objects.filter(pk__in=[f.pk for f in self.cleared if f.pk and not f.incident_id]).delete()
        restated = [finding for key, finding in self._open.items() if key in self._restated]
        columns = ["raised_at", "cleared_at", "due_at", "data", "is_new", "mid"]
        update_each(ended + [f for f in restated if f.pk], columns)
        Incident.objects.filter(pk__in=self._shared - {None}).update(mid="")
        Finding.objects.bulk_create([finding for finding in restated if not finding.pk], batch_size=500)
        changed = {finding.incident_id for finding in ended} | self._resized
        Incident.objects.active().filter(pk__in=changed - {None}).update(review_at=clock.now())
