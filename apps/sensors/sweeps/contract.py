"""What a sweep is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from apps.core import manifests
from apps.sensors.conditions import Kind, SubjectType

LONGEST_REST = timedelta(minutes=15)  # between looks, in case a change left the change marker as it was


class Key(NamedTuple):
    kind: Kind
    subject_ref: str
    qualifier: str = ""


class Standing(NamedTuple):
    id: int
    subject_type: SubjectType
    episode: str
    stage: str
    note: str


class Condition(NamedTuple):
    """Something that is wrong now. A new `episode` clears it and raises it afresh; a new `stage` raises it again."""

    key: Key
    subject_type: SubjectType
    since: datetime
    data: Mapping[str, Any]
    episode: str = ""
    stage: str = ""
    note: str = ""


@dataclass
class Look:
    """One pass of a sweep. Whatever stands, and is neither found nor kept, is cleared."""

    now: datetime
    last_at: datetime | None
    standing: Mapping[Key, Standing]
    again_at: datetime
    found: dict[Key, Condition] = field(default_factory=dict)
    kept: set[Key] = field(default_factory=set)
    notes: dict[Key, str] = field(default_factory=dict)
    ended_at: dict[Key, datetime] = field(default_factory=dict)

    def find(self, condition: Condition) -> None:
        self.found[condition.key] = condition

    def keep(self, keys: Iterable[Key]) -> None:
        """Leave these as they stand, if they do."""
        self.kept.update(keys)

    def again_by(self, moment: datetime) -> None:
        """Time alone will change something then."""
        self.again_at = min(self.again_at, moment)

    def has_passed(self, moment: datetime) -> bool:
        """If it has not, there will be another look when it has."""
        if moment >= self.now:
            self.again_by(moment)
        return moment < self.now


@dataclass(frozen=True)
class Sweep:
    """`change_marker` is cheap, and `look` is skipped while it returns the same."""

    name: str
    every: timedelta
    change_marker: Callable[[datetime], object]
    look: Callable[[Look], None]

    @property
    def task_name(self) -> str:
        return f"sweep.{self.name}"


@cache
def all_sweeps() -> list[Sweep]:
    """The fleet's come first, so that an outage is known before the pushes that it strands."""
    return list(manifests.by_name(manifests.declared("sweeps", Sweep)).values())
