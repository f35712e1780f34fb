"""What heartbeats over MQTT say of terminals. These are facts for the sweeps, which alone raise and clear."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import F

from apps.estate.facts.fleet.readings import MOST_SECONDS_OFF
from apps.estate.identity import having
from apps.sensors.broker import listening_span
from apps.sensors.models import Presence

MISSED_FOR = timedelta(minutes=3)
BRISK_PACE = timedelta(seconds=20), timedelta(seconds=80)  # at which MISSED_FOR is two heartbeats or more
WRONG_FOR = timedelta(seconds=90)  # heartbeats that a terminal held back look wrong too, but come all at once
CLOCK_FRESH_FOR = timedelta(days=1)


def last_seen(serials: Iterable[str]) -> dict[str, datetime]:
    """A terminal that was never heard is left out."""
    return dict(having(Presence.objects.values_list("serial_number", "last_seen"), "serial_number", serials))


def fallen_silent(after: datetime) -> list[str]:
    """Those that beat briskly until some time since `after`, and then not for MISSED_FOR of unbroken listening."""
    if not (span := listening_span()):
        return []
    since, until = span
    quickest, slowest = BRISK_PACE
    rows = Presence.objects.filter(
        last_seen__range=(max(since, after), until - MISSED_FOR),
        seen_before__range=(F("last_seen") - slowest, F("last_seen") - quickest),
    )
    return sorted(rows.values_list("serial_number", flat=True))


def wrong_clocks(now: datetime) -> dict[str, tuple[int, datetime]]:
    """The seconds that each is ahead, and since when."""
    rows = Presence.objects.filter(
        skewed_since__isnull=False, skewed_since__lte=F("last_seen") - WRONG_FOR, last_seen__gte=now - CLOCK_FRESH_FOR
    ).order_by("serial_number")
    found = rows.values_list("serial_number", "clock_offset_s", "skewed_since")
    return {serial: (offset, since) for serial, offset, since in found if offset and since}


def clocks_are_right(serials: Iterable[str], now: datetime) -> dict[str, bool]:
    """For those lately heard with a `ts`. Right is well within the limit, so that one on the edge does not flap."""
    rows = Presence.objects.filter(clock_offset_s__isnull=False, last_seen__gte=now - CLOCK_FRESH_FOR)
    offsets = having(rows.values_list("serial_number", "clock_offset_s"), "serial_number", serials)
    return {serial: abs(offset) <= MOST_SECONDS_OFF / 2 for serial, offset in offsets}
