"""Who dropped in a span of time and who was there to drop, by the values of their attributes."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property, partial

from django.db.models import Count
from django.utils.crypto import salted_hmac

from apps.analysis.cells import CellTable
from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.cohorts import ATTRIBUTES, COLUMNS, Cohort, attribute_columns, attribute_value
from apps.estate.facts.deployments import Profile
from apps.estate.facts.extracts.shapes import Converted, Copied, Span, same
from apps.estate.facts.fleet import log
from apps.estate.facts.fleet.offline import LONGEST_CLOSING, are_habits, drops_between, last_heard
from apps.estate.facts.frames import Frame
from apps.estate.facts.reading import once, present
from apps.estate.models import Terminal

PROFILED = tuple(name for name in ATTRIBUTES if name != "merchant_id")


def _stand_in(typed: str | None) -> int:
    """Anything may be typed as a terminal's merchant, even a card number, and all that matters is which are alike."""
    return int.from_bytes(salted_hmac("merchant", str(typed), algorithm="sha256").digest()[:7]) if typed else 0


CENSUS = Copied(
    "census",
    Terminal,
    same("serial_number"),
    same("inserted_at")
    | {name: Converted(COLUMNS[name], partial(attribute_value, name)) for name in PROFILED}
    | {"merchant": Converted("merchant_id", _stand_in, int)},
)


class Census:
    """A terminal that was already offline, or that was closing as it always does, counts on neither side."""

    def __init__(self, start: datetime, end: datetime, cohort: Cohort) -> None:
        self.start, self.cohort = start, cohort
        drops = drops_between(start, end, cohort)
        self.dropped = drops[~are_habits(drops, cohort)].first_of_each()
        self._closing = drops.terminals

    @cached_property
    def dropped_at(self) -> dict[str, datetime]:
        return dict(zip(frames.texts(self.dropped.terminals), frames.moments(self.dropped.times), strict=True))

    @cached_property
    def absent(self) -> set[str]:
        offline = log.offline_at_the_end(Span(self.start - LONGEST_CLOSING, self.start), self.cohort)
        silent = [serial for serial, heart in last_heard(self.cohort).items() if heart < self.start]
        away = np.concatenate([self._closing, offline, frames.numbered(silent)])
        return set(frames.texts(away[~frames.is_among(away, self.dropped.terminals)]))


@once
def census_of(start: datetime, end: datetime, cohort: Cohort) -> Census:
    return Census(start, end, cohort)


class Profiles:
    """`terminals` and each of `columns` have a place for each terminal in the census."""

    def __init__(self, census: Census, terminals: Numbers, columns: Frame) -> None:
        self.census, self.attributes = census, list(columns)
        self._terminals, self._columns = terminals, columns

    @cached_property
    def at_risk(self) -> Counter[Profile]:
        return self._tally(~self._are(self.census.absent))

    @cached_property
    def dropped(self) -> Counter[Profile]:
        return self._tally(self._have_dropped)

    def cells(self) -> CellTable:
        """`dropped` among `at_risk`, for each profile."""
        examples, members = self._groups
        dropped, total = (
            np.bincount(members[counted], minlength=len(examples))
            for counted in (self._have_dropped, ~self._are(self.census.absent))
        )
        columns, unknown = {name: each[examples[total > 0]] for name, each in self._columns.items()}, 0 * total
        return frames.cell_table(columns, [counts[total > 0] for counts in (dropped, total, unknown, unknown)])

    def fallen_in(self, segment: Mapping[str, str]) -> Numbers:
        return self._terminals[np.flatnonzero(self._fit(segment) & self._have_dropped)]

    def only(self, *attributes: str) -> "Profiles":
        kept = {name: self._columns[name] for name in attributes if name in self._columns}
        return Profiles(self.census, self._terminals, kept)

    def without(self, serials: Collection[str]) -> "Profiles":
        if not serials:
            return self
        left = ~self._are(serials)
        return Profiles(self.census, self._terminals[left], {name: each[left] for name, each in self._columns.items()})

    def known(self, serials: Collection[str]) -> set[str]:
        """Those that are in the census."""
        return self.within({}, serials)

    def within(self, segment: Mapping[str, str], serials: Collection[str]) -> set[str]:
        return set(frames.texts(self._terminals[self._fit(segment) & self._are(serials)]))

    def count(self, serials: Collection[str]) -> Counter[Profile]:
        return self._tally(self._are(serials))

    def by(self, counts: Counter[Profile], *attributes: str) -> Counter[Profile]:
        """`counts`, summed over every attribute but these."""
        kept = [self.attributes.index(name) for name in attributes if name in self.attributes]
        summed: Counter[Profile] = Counter()
        for profile, count in counts.items():
            summed[tuple(profile[index] for index in kept)] += count
        return summed

    def _fit(self, segment: Mapping[str, str]) -> Flags:
        fits = np.ones(len(self._terminals), bool)
        for name, value in segment.items():
            fits &= self._columns[name] == frames.numbered([value])
        return fits

    @cached_property
    def _have_dropped(self) -> Flags:
        return frames.is_among(self._terminals, self.census.dropped.terminals)

    def _are(self, serials: Collection[str]) -> Flags:
        return frames.is_among(self._terminals, frames.numbered(serials))

    def _tally(self, counted: Flags) -> Counter[Profile]:
        examples, members = self._groups
        counts = np.bincount(members[counted], minlength=len(examples))
        parts = (frames.texts(column[examples[counts > 0]]) for column in self._columns.values())
        return Counter({row[1:]: row[0] for row in zip(counts[counts > 0].tolist(), *parts, strict=True)})

    @cached_property
    def _groups(self) -> tuple[Numbers, Numbers]:
        return frames.groups(self._columns.values(), len(self._terminals))


@once
def fleet_profiles(start: datetime, end: datetime) -> Profiles:
    """Counted here: the profiles are so many that MariaDB would group them on disk."""
    census = census_of(start, end, Cohort())
    names, dated = attribute_columns(PROFILED), present(Terminal, "inserted_at")
    rows = frames.read(CENSUS, ["serial_number", *names, *dated])
    if dated:
        installed = (rows["inserted_at"] != frames.NULL) & (rows["inserted_at"] <= frames.ticks(start))
        rows = {name: column[installed] for name, column in rows.items()}
    return Profiles(census, rows["serial_number"], {name: rows[name] for name in names})


def installed_profiles() -> tuple[list[str], Counter[Profile]]:
    """Those of PROFILED that this estate has, and how many terminals have each set of their values."""
    columns, installed = attribute_columns(PROFILED), Counter[Profile]()
    for *stored, count in Terminal.objects.values_list(*columns.values()).annotate(Count("id")).order_by():
        installed[tuple(map(attribute_value, columns, stored))] += count
    return list(columns), installed
