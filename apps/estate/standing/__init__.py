"""Whether each source is sound and current. Absence is evidence only from one that is."""

from apps.estate.standing.faults import Check, Fault, Stale, Unsound
from apps.estate.standing.guard import as_far_as_known, emptiness, require
from apps.estate.standing.survey import faults
from apps.estate.standing.watch import meet, unchecked, watching

__all__ = [
    "Check",
    "Fault",
    "Stale",
    "Unsound",
    "as_far_as_known",
    "emptiness",
    "faults",
    "meet",
    "require",
    "unchecked",
    "watching",
]
