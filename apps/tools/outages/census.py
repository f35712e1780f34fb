"""Who dropped in a span of time, and who was there to drop."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache, cached_property, partial

from django.db.models import F, Max, Q, QuerySet

from apps.estate.models import StatusLog, Terminal
from apps.tools.cohorts import Cohort, attribute_columns, attribute_value
from apps.tools.outages.drops import Drop, OtherDays, drops_between, first_of_each
from apps.tools.queries import present

LONGEST_CLOSING = timedelta(hours=24)

Profile = tuple[str | None, ...]


class Census:
    """A terminal that was already offline, or that was closing as it always does, counts on neither side."""

    def __init__(self, start: datetime, end: datetime, cohort: Cohort | None = None) -> None:
        self.start, self.cohort = start, cohort or Cohort()
        drops, other_days = drops_between(start, end, self.cohort), OtherDays(start, end, self.cohort)
        self.dropped: dict[str, Drop] = first_of_each(drop for drop in drops if not other_days.is_habit(drop))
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
        if len(present(Terminal, "status", "heart")) < 2:
            return set()
        return set(
            self.installed().filter(status="offline", heart__lt=self.start).values_list("serial_number", flat=True)
        )


class Profiles:
    """A census by the values of some attributes."""

    def __init__(self, census: Census, attributes: Sequence[str]) -> None:
        columns = attribute_columns(attributes)
        self.attributes = list(columns)
        # Counted here: nearly every terminal has a profile of its own, and MariaDB groups so many on disk.
        rows = census.installed().values_list("serial_number", *columns.values())
        serials, *stored = list(zip(*rows, strict=True)) or [()] * (1 + len(columns))
        values = (
            map(cache(partial(attribute_value, name)), column) for name, column in zip(columns, stored, strict=True)
        )
        self._known: dict[str, Profile] = {row[0]: row[1:] for row in zip(serials, *values, strict=True)}
        self.at_risk = Counter(self._known.values())
        self.at_risk -= self.count(census.absent)
        self.dropped = self.count(census.dropped)

    def of(self, serials: Iterable[str]) -> dict[str, Profile]:
        """Without the serial numbers that are not in the census."""
        return {serial: self._known[serial] for serial in sorted(self._known.keys() & serials)}

    def count(self, serials: Iterable[str]) -> Counter[Profile]:
        return Counter(self.of(serials).values())

    def by(self, counts: Counter[Profile], *attributes: str) -> Counter[Profile]:
        """`counts`, summed over every attribute but these."""
        kept = [self.attributes.index(name) for name in attributes if name in self.attributes]
        summed: Counter[Profile] = Counter()
        for profile, count in counts.items():
            summed[tuple(profile[index] for index in kept)] += count
        return summed
