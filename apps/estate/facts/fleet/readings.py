"""What a terminal's own readings mean: a wrong clock, a flat battery, a weak signal."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max, OuterRef, QuerySet, Subquery

from apps.core import clock
from apps.estate.identity import having
from apps.estate.models import StatusItem, Terminal

MOST_SECONDS_OFF = 120
CLOCK_FRESH_FOR = timedelta(days=7)
FLAT, LOW = 8, 20  # battery, per cent
DRAINED_BY = 10
FRESH = timedelta(hours=3)  # an older reading says little of the moment of a drop
WEAK, MARGINAL = -100, -95  # signal, dBm
POSSIBLE = {"battery_pct": (0, 100), "signal_dbm": (-150, -10)}
_LEVEL = re.compile(r"\s*(-?\d{1,3}(?:[.,]\d+)?)\s*(?:%|dbm)?\s*", re.IGNORECASE)
_SECONDS = re.compile(r"\s*([+-]?\d{1,10}(?:\.\d{1,9})?) ?s?\s*")


def level(key: str, written: str | None) -> float | None:
    """Of a battery or a signal. Devices also send words and placeholders such as -1 or 255, which are none."""
    if not (number := _LEVEL.fullmatch(written or "")):
        return None
    (lowest, highest), value = POSSIBLE[key], float(number[1].replace(",", "."))
    return value if lowest <= value <= highest else None


class Sample(NamedTuple):
    at: datetime
    value: float


def discharge(samples: list[Sample]) -> list[Sample]:
    """From the last time that it was fullest."""
    fullest = max(samples, key=lambda sample: (sample.value, sample.at), default=None)
    run = [sample for sample in samples if fullest and sample.at >= fullest.at]
    # A terminal on mains with no battery reads nought all day.
    return [] if len(samples) > 2 and run[0].value == run[-1].value else run


def is_flat_by(run: list[Sample], drop: datetime) -> bool:
    first, last = run[0], run[-1]
    if last.value <= FLAT:
        return True
    if first.value - last.value < DRAINED_BY or len(run) < 3 or first.at == last.at:
        return False
    return last.value - (first.value - last.value) * ((drop - last.at) / (last.at - first.at)) <= FLAT


def newest_reading_id() -> int | None:
    newest: int | None = StatusItem.objects.aggregate(newest=Max("id"))["newest"]
    return newest


def clock_offsets() -> dict[str, int | None]:
    """Each terminal's, in seconds, by its latest reading. None if that is missing or no number."""
    return {serial: seconds_off(written) for serial, written in _latest_clocks("item_value")}


def clocks_read_at(serials: list[str]) -> dict[str, datetime]:
    return dict(having(_latest_clocks("reported_at"), "serial_number", serials))


def clock_offsets_between(serial: str, start: datetime, end: datetime) -> list[int | None]:
    """After `start` and up to `end`, oldest first."""
    rows = _clock_readings().filter(serial_number=serial, reported_at__gt=start, reported_at__lte=end)
    return list(map(seconds_off, rows.order_by("reported_at", "id").values_list("item_value", flat=True)))


def _clock_readings() -> QuerySet[StatusItem]:
    return StatusItem.objects.filter(item_key="clock_offset_s")


def _latest_clocks(column: str) -> QuerySet[Terminal, tuple[str, object]]:
    """The readings are indexed by serial number alone, so each terminal's are sought."""
    lately = clock.now() - CLOCK_FRESH_FOR, clock.now()
    own = _clock_readings().filter(serial_number=OuterRef("serial_number"), reported_at__range=lately)
    return Terminal.objects.values_list("serial_number", Subquery(own.order_by("-reported_at").values(column)[:1]))


def seconds_off(written: object) -> int | None:
    return round(float(number[1])) if (number := _SECONDS.fullmatch(str(written))) else None
