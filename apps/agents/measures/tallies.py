"""The counts behind a measure. They add up, so that rare events can be pooled over many runs."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple


class Window(NamedTuple):
    """From `start`, up to but not including `end`."""

    start: datetime
    end: datetime

    def on(self, column: str) -> dict[str, datetime]:
        return {f"{column}__gte": self.start, f"{column}__lt": self.end}


class Tally(NamedTuple):
    part: float = 0
    whole: float = 0

    @classmethod
    def of(cls, cases: Iterable[float]) -> "Tally":
        part = whole = 0.0
        for case in cases:
            part, whole = part + case, whole + 1
        return cls(part, whole)


# By a measure's name, or by "name/band" where errors of opposite sign in different bands must not cancel.
Tallies = dict[str, Tally]


def pooled(many: Iterable[Tallies]) -> Tallies:
    found: Tallies = {}
    for tallies in many:
        for name, (part, whole) in tallies.items():
            so_far = found.get(name, Tally())
            found[name] = Tally(so_far.part + part, so_far.whole + whole)
    return found


def total(tallies: Tallies, name: str) -> Tally:
    bands = [tally for key, tally in tallies.items() if key.partition("/")[0] == name]
    return Tally(sum(abs(part) for part, _ in bands), sum(whole for _, whole in bands))
