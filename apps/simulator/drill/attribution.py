"""Which faults could have caused each finding, and so whether an incident holds two causes."""

from collections import defaultdict
from collections.abc import Sequence

from apps.agents.measures.incidents import shown_in
from apps.agents.measures.tallies import Window
from apps.agents.models import Finding
from apps.sensors.conditions import Kind, SubjectType
from apps.simulator.live.truth import Fault
from apps.simulator.world.calendar import MINUTE

AFTERMATH = 30 * MINUTE
CULPRITS = ("template_id", "rollout_id", "settlement_date", "rule_id", "signal", "queue")
SUBJECTS = {
    SubjectType.SETTLEMENT_DAY: "settlement_date",
    SubjectType.RISK_RULE: "rule_id",
    SubjectType.QUEUE: "queue",
}
SILENCING = {
    "network_outage",
    "platform_outage",
    "site_outage",
    "hung",
    "battery",
    "flapping",
    "template_outage",
    "killing_template",
    "release_outage",
}
PRESENCE = (Kind.OFFLINE, Kind.FLAPPING)


def suspects_by_incident(faults: Sequence[Fault], window: Window) -> dict[int, list[set[Fault]]]:
    """A set for each finding. One that no fault explains is the estate's ordinary life, and is left out."""
    harmful = [(fault, set(fault.serials)) for fault in faults if not fault.is_harmless]
    found = defaultdict(list)
    for finding in Finding.objects.filter(incident__in=shown_in(window)):
        if suspects := {fault for fault, struck in harmful if _could_cause(fault, struck, finding)}:
            found[finding.incident_id or 0].append(suspects)
    return found


def _could_cause(fault: Fault, struck: set[str], finding: Finding) -> bool:
    if finding.cleared_at and finding.cleared_at.timestamp() < fault.at:
        return False
    if finding.condition == Kind.OFFLINE and finding.raised_at.timestamp() < fault.at - AFTERMATH:
        return False  # it was silent already
    facts = finding.data | {SUBJECTS.get(SubjectType(finding.subject_type)): finding.subject_ref}
    shared = [name for name in CULPRITS if name in fault.culprit and name in facts]
    is_named = bool(shared) and all(str(fault.culprit[name]) == str(facts[name]) for name in shared)
    if is_named and {"template_id", "rollout_id", "settlement_date"} & set(shared):
        return True
    if fault.ended_at and finding.raised_at.timestamp() > fault.ended_at + AFTERMATH:
        return False
    if is_named or (fault.kind == "stuck_queue" and "template_id" in facts):
        return True
    if finding.subject_ref not in struck:
        return False
    if finding.condition == Kind.CLOCK_SKEW:
        return fault.kind == "clock_skew"
    has_crashed = fault.failed_at and (not finding.cleared_at or finding.cleared_at.timestamp() > fault.failed_at)
    is_full = fault.kind == "storage_full" and finding.condition not in PRESENCE
    return bool(has_crashed) or is_full or fault.kind in SILENCING
