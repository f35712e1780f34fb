"""Heartbeats, as one row for each terminal that only moves forward."""

from collections.abc import Sequence

from django.db import connection

from apps.estate.facts.fleet.readings import MOST_SECONDS_OFF
from apps.sensors.models import Presence
from apps.sensors.mqtt.messages import Heartbeat
from apps.sensors.mqtt.timing import Span

# The ORM's upsert cannot compare the old row with the new, and costs more than all the rest of a heartbeat.
_UPSERT = (
    "INSERT INTO {table} (serial_number, last_seen, clock_offset_s, skewed_since) VALUES (%s, %s, %s, %s) {on_conflict}"
    " skewed_since = CASE WHEN {offset} IS NULL THEN skewed_since"
    " WHEN {skewed} IS NOT NULL THEN COALESCE(skewed_since, {skewed}) END,"
    " clock_offset_s = COALESCE({offset}, clock_offset_s),"
    " seen_before = CASE WHEN {seen} > last_seen THEN last_seen ELSE seen_before END,"
    " last_seen = CASE WHEN {seen} > last_seen THEN {seen} ELSE last_seen END"
)
_DIALECTS = {
    "sqlite": ("ON CONFLICT (serial_number) DO UPDATE SET", "excluded.{}"),
    "mysql": ("ON DUPLICATE KEY UPDATE", "VALUES({})"),
}


def record(heartbeats: Sequence[Heartbeat], span: Span) -> int:
    """Returns how many came from a clock that is wrong."""
    adapt = connection.ops.adapt_datetimefield_value
    latest, rows, skewed = adapt(span.latest), [], 0
    for serial_number, device_time in heartbeats:
        seen, offset = span.sent_at(device_time), span.clock_offset(device_time)
        is_skewed = offset is not None and abs(offset) > MOST_SECONDS_OFF
        skewed += is_skewed
        rows.append(
            (serial_number, latest if seen is span.latest else adapt(seen), offset, latest if is_skewed else None)
        )
    if rows:
        rows.sort(key=lambda row: row[0])  # one order of locks, so that two sensors do not deadlock
        with connection.cursor() as cursor:
            cursor.executemany(_upsert(), rows)
    return skewed


def _upsert() -> str:
    on_conflict, new = _DIALECTS[connection.vendor]
    offset, skewed, seen = map(new.format, ("clock_offset_s", "skewed_since", "last_seen"))
    return _UPSERT.format(
        table=Presence._meta.db_table, on_conflict=on_conflict, offset=offset, skewed=skewed, seen=seen
    )
