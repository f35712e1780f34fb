"""Terminals that keep dropping and coming back."""

from collections import defaultdict
from datetime import datetime, timedelta

from django.db.models import Count

from apps.estate.facts.cohorts import Listed
from apps.estate.facts.fleet.habits import SECOND
from apps.estate.facts.fleet.offline import MOST_LISTED, drops_between
from apps.estate.models import StatusLog
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

WINDOW = timedelta(hours=2)
DROPS_TO_RAISE, DROPS_TO_STAY = 4, 2


def _repeaters(now: datetime) -> list[tuple[str, int]]:
    rows = StatusLog.objects.filter(status="offline", logged_at__range=(now - WINDOW, now))
    counted = rows.values_list("serial_number").annotate(rows=Count("id")).filter(rows__gte=DROPS_TO_STAY)
    return sorted(counted)


def _look(look: Look) -> None:
    def needed(serial: str) -> int:
        return DROPS_TO_STAY if Key(Kind.FLAPPING, serial) in look.standing else DROPS_TO_RAISE

    suspects = [serial for serial, rows in _repeaters(look.now) if rows >= needed(serial)]
    times = defaultdict(list)
    for start in range(0, len(suspects), MOST_LISTED):
        cohort = Listed(serials=frozenset(suspects[start : start + MOST_LISTED]))
        for drop in drops_between(look.now - WINDOW, look.now + SECOND, cohort):
            times[drop.serial_number].append(drop.at)
    for serial, dropped_at in times.items():
        if len(dropped_at) >= needed(serial):
            data = {"drops": len(dropped_at), "first_drop_at": dropped_at[0]}
            look.find(Condition(Key(Kind.FLAPPING, serial), SubjectType.TERMINAL, dropped_at[-1], data))


FLAPPING = Sweep("flapping", timedelta(minutes=2), _repeaters, _look)
