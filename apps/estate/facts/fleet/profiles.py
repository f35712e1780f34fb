"""Who dropped in a span of time and who was there to drop, by the values of their attributes."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Count, F, Max, Q, QuerySet
from numpy.typing import NDArray

from apps.estate.facts.cohorts import ATTRIBUTES, Cohort, attribute_columns, attribute_value
from apps.estate.facts.deployments import Profile
from apps.estate.facts.fleet.offline import (
    LONGEST_CLOSING,
    Drop,
    drops_between,
    first_of_each,
    habits_among,
    is_offline,
)
from apps.estate.facts.reading import once, present
from apps.estate.models import StatusLog, Terminal

PROFILED = tuple(name for name in ATTRIBUTES if name != "merchant_id")

Numbers = NDArray[np.intp]


class Census:
    """A terminal that was already offline, or that was closing as it always does, counts on neither side."""

    def __init__(self, start: datetime, end: datetime, cohort: Cohort | None = None) -> None:
        self.start, self.cohort = start, cohort or Cohort()
        drops = drops_between(start, end, self.cohort)
        habits = habits_among(drops, self.cohort)
        self.dropped: dict[str, Drop] = first_of_each(drop for drop in drops if drop not in habits)
        self._closing = {drop.serial_number for drop in drops}

    @cached_property
    def absent(self) -> set[str]:
        return (self._closing | self._offline_since_recently() | self._silent_for_long()) - self.dropped.keys()

    def installed(self) -> QuerySet[Terminal]:
        terminals = Terminal.objects.filter(self.cohort.terminal_filter())
        return terminals.filter(inserted_at__lte=self.start) if present(Terminal, "inserted_at") else terminals

    def _offline_since_recently(self) -> set[str]:
        logs = StatusLog.objects.filter(logged_at__gte=self.start - LONGEST_CLOSING, logged_at__lt=self.start)
        if self.cohort.terminal_filter():
            logs = logs.filter(serial_number__in=self.cohort.serial_numbers())
        latest = logs.values_list("serial_number").annotate(
            any_row=Max("logged_at"), offline_row=Max("logged_at", filter=Q(status="offline"))
        )
        return set(latest.filter(any_row=F("offline_row")).values_list("serial_number", flat=True))

    def _silent_for_long(self) -> set[str]:
        if not present(Terminal, "heart"):
            return set()
        return set(self.installed().filter(is_offline(), heart__lt=self.start).values_list("serial_number", flat=True))


class Column(NamedTuple):
    values: list[str | None]
    codes: Numbers  # each terminal's place in `values`


class Profiles:
    def __init__(self, census: Census, places: Mapping[str, int], columns: Mapping[str, Column]) -> None:
        self.census, self.attributes = census, list(columns)
        self._places, self._columns = places, columns

    @cached_property
    def at_risk(self) -> Counter[Profile]:
        return self._tally(
            np.setdiff1d(np.fromiter(self._places.values(), np.intp), self._places_of(self.census.absent), True)
        )

    @cached_property
    def dropped(self) -> Counter[Profile]:
        return self.count(self.census.dropped)

    def only(self, *attributes: str) -> "Profiles":
        kept = {name: self._columns[name] for name in attributes if name in self._columns}
        return Profiles(self.census, self._places, kept)

    def without(self, serials: Container[str]) -> "Profiles":
        if not serials:
            return self
        return Profiles(self.census, {key: at for key, at in self._places.items() if key not in serials}, self._columns)

    def known(self, serials: Iterable[str]) -> set[str]:
        """Those that are in the census."""
        return set(filter(self._places.__contains__, serials))

    def within(self, segment: Mapping[str, str], serials: Iterable[str]) -> set[str]:
        found = self.known(serials)
        for name, value in segment.items():
            values, codes = self._columns[name]
            fits = (codes == values.index(value)).tolist()
            found = {serial for serial in found if fits[self._places[serial]]}
        return found

    def count(self, serials: Iterable[str]) -> Counter[Profile]:
        return self._tally(self._places_of(serials))

    def by(self, counts: Counter[Profile], *attributes: str) -> Counter[Profile]:
        """`counts`, summed over every attribute but these."""
        kept = [self.attributes.index(name) for name in attributes if name in self.attributes]
        summed: Counter[Profile] = Counter()
        for profile, count in counts.items():
            summed[tuple(profile[index] for index in kept)] += count
        return summed

    def _places_of(self, serials: Iterable[str]) -> Numbers:
        return np.fromiter(map(self._places.__getitem__, self.known(serials)), np.intp)

    def _tally(self, places: Numbers) -> Counter[Profile]:
        columns, keys = self._columns.values(), np.zeros(len(places), np.intp)
        for values, codes in columns:
            keys = np.unique(keys * len(values) + codes[places], return_inverse=True)[1]
        _, examples, counts = np.unique(keys, return_index=True, return_counts=True)
        parts = (map(values.__getitem__, codes[places[examples]].tolist()) for values, codes in columns)
        return Counter({row[1:]: row[0] for row in zip(counts.tolist(), *parts, strict=True)})


@once
def fleet_profiles(start: datetime, end: datetime) -> Profiles:
    """Counted here: the profiles are so many that MariaDB would group them on disk."""
    census, names = Census(start, end), attribute_columns(PROFILED)
    rows = census.installed().order_by("id").values_list("serial_number", *names.values())
    serials, *stored = list(zip(*rows, strict=True)) or [()] * (1 + len(names))
    columns = dict(zip(names, map(_column, names, stored), strict=True))
    return Profiles(census, dict(zip(serials, range(len(serials)), strict=True)), columns)


def installed_profiles() -> tuple[list[str], Counter[Profile]]:
    """Those of PROFILED that this estate has, and how many terminals have each set of their values."""
    columns, installed = attribute_columns(PROFILED), Counter[Profile]()
    for *stored, count in Terminal.objects.values_list(*columns.values()).annotate(Count("id")).order_by():
        installed[tuple(map(attribute_value, columns, stored))] += count
    return list(columns), installed


def _column(name: str, stored: Sequence[object]) -> Column:
    places: dict[str | None, int] = {}
    code = cache(lambda each: places.setdefault(attribute_value(name, each), len(places)))
    codes = np.fromiter(map(code, stored), np.intp, len(stored))
    return Column(list(places), codes)
