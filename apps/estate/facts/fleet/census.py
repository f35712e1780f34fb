"""Who dropped in a span of time, and who was there to drop."""

from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import F, Max, Q, QuerySet

from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.fleet.offline import Drop, drops_between, first_of_each, habits_among
from apps.estate.facts.reading import present
from apps.estate.models import StatusLog, Terminal

LONGEST_CLOSING = timedelta(hours=24)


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
        if len(present(Terminal, "status", "heart")) < 2:
            return set()
        return set(
            self.installed().filter(status="offline", heart__lt=self.start).values_list("serial_number", flat=True)
        )
