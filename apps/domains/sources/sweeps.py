"""Raises each fault of a source. The other sweeps, which cannot read it, leave their conditions as they stand."""

from datetime import datetime, timedelta

from apps.estate import standing
from apps.estate.errors import is_reachable
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.models import StandingCondition
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

COST = "Answers that need it are marked as unsure, and no agent acts on it."


def _look(look: Look) -> None:
    for fault in standing.faults():
        kind = Kind.SOURCE_STALE if fault.since else Kind.SOURCE_UNSOUND
        key = Key(kind, fault.source, f"{fault.table} {fault.column} {fault.check}"[-64:])
        data = {"check": fault.check, "table": "" if fault.is_database else fault.table, "text": fault.text}
        look.find(Condition(key, SubjectType.SOURCE, fault.since or look.now, data, note=fault.text))
        if key in look.standing and look.standing[key].note != look.found[key].note:
            look.notes[key] = look.found[key].note
    look.keep(key for key in look.standing if key not in look.found and not is_reachable(key.subject_ref))


def _change_marker(now: datetime) -> object:
    return [fault.text for fault in standing.faults()]


def announced_faults() -> list[str]:
    """As this sweep last found them, for a page that must not wait for the estate."""
    return list(StandingCondition.objects.filter(sweep=SOURCES.name).order_by("id").values_list("note", flat=True))


SOURCES = Sweep("sources", timedelta(seconds=30), _change_marker, _look)
