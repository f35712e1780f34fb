"""The clock of what terminals send, which no other table shares.

Heartbeats never cease, so the newest tells their time. And a terminal that is offline sends no reading and no log.
"""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from django.db.models import Q

from apps.core import clock
from apps.estate import models as tables
from apps.estate.standing.freshness import FEWEST_BEATING, STREAMS, last_beats, newest
from apps.estate.standing.rows import has, ids_of, whole
from apps.estate.standing.ties import FURTHEST_ZONE

SENT_AT = {tables.StatusItem: "reported_at", tables.RemoteLog: "logged_at"}
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
SLACK = 10 * MINUTE  # a drop is logged a little late, and a return a little early
DROPS_READ, TERMINALS_COMPARED, DAYS_COMPARED, ROWS_COMPARED = 2000, 300, timedelta(days=21), 1500
NEAREST_ZONE = timedelta(minutes=45)
ON_THE_DOT, NEAREST_WEST = 2 * MINUTE, -180  # no zone with many people lies between that and UTC
FEWEST_BROKEN, FEWEST_TERMINALS = 8, 5  # silences with a row inside them, and whose they are
TIMES_BETTER = 8  # than the times as they are; chance then hardly ever lets another zone fit
NEARLY_DEAD, READINGS_SEARCHED = ("1", "2", "3", "4", "5"), 20_000  # per cent of the battery
DIES_WITHIN, LEAST_OFFSET = timedelta(hours=1), timedelta(hours=2)

Sent = tuple[str, datetime]  # by which terminal, and when
Silence = tuple[datetime, datetime]


def offset_of_the_heartbeats(east: int) -> int:
    """The minutes by which they run ahead, if that is exactly a zone's and payments show the clock to be right."""
    now, heart = clock.now(), newest(tables.Terminal, "heart", ahead=FURTHEST_ZONE)
    if heart is None or not NEAREST_ZONE < abs(heart - now) < FURTHEST_ZONE:
        return 0
    minutes = round((heart - now) / MINUTE / 15) * 15
    if abs(heart - now - minutes * MINUTE) > ON_THE_DOT or (minutes % 30 and minutes != east):
        return 0
    paid = [at for model in (tables.CoreTransaction, tables.ApprovedPayment) if (at := newest(model, STREAMS[model]))]
    if minutes > 0:
        return minutes if any(now - 45 * MINUTE < at < now + SLACK for at in paid) else 0
    # An outage looks the same, but only once an hour, and only if the TMS has marked nobody offline for it.
    logged = newest(tables.StatusLog, "logged_at")
    is_unremarked = logged and logged <= heart + ON_THE_DOT and len(last_beats(heart)) >= FEWEST_BEATING
    is_a_zone = minutes == east or (minutes <= NEAREST_WEST and not minutes % 60)
    return minutes if is_a_zone and is_unremarked and any(at > heart + NEAREST_ZONE for at in paid) else 0


def zones_that_fit(model: Any, east: int) -> list[int]:
    """Minutes east of UTC, if the times as they are do not fit the status log. `east` is the business's own."""
    if model not in SENT_AT or not has(tables.StatusLog, "serial_number", "status", "logged_at"):
        return []
    if model is tables.StatusItem and _die_before_their_last_reading(east * MINUTE):
        return [east]
    rows, silences = _of_those_that_drop(model)
    if sum(count for _, count in Counter(at.hour for _, at in rows).most_common(3)) >= 0.6 * len(rows):
        return []  # a daily poll, which may repeat what it last heard

    def broken(minutes: int) -> set[tuple[str, datetime]]:
        moved = ((serial, at - minutes * MINUTE) for serial, at in rows)
        return {(serial, a) for serial, at in moved for a, b in silences[serial] if a + SLACK < at < b - SLACK}

    as_read = broken(0)
    if len(as_read) < FEWEST_BROKEN or len({serial for serial, _ in as_read}) < FEWEST_TERMINALS:
        return []
    # Among so many other zones one may fit by luck, so they need more to show for it.
    needed = dict.fromkeys(range(-720, 841, 60), 2 * FEWEST_BROKEN) | {east: FEWEST_BROKEN}
    return [each for each in needed if len(as_read) >= needed[each] + TIMES_BETTER * len(broken(each))]


def are_ahead(model: Any, least: timedelta) -> bool:
    """One terminal's own clock may be wrong without the table's being so."""
    rows = whole(model, "serial_number", SENT_AT[model])
    ahead = {serial for serial, at in rows if least < at - clock.now() < FURTHEST_ZONE}
    return len(ahead) >= max(FEWEST_TERMINALS, len({serial for serial, _ in rows}) / 2)


def _of_those_that_drop(model: Any) -> tuple[list[Sent], dict[str, list[Silence]]]:
    """Such as shops that close at night. The rest would fit any zone."""
    drops = whole(tables.StatusLog, "serial_number", "logged_at", most=DROPS_READ, status="offline")
    if not (drops and has(model, "serial_number", SENT_AT[model])):
        return [], {}
    serials = [serial for serial, _ in Counter(serial for serial, _ in sorted(drops)).most_common(TERMINALS_COMPARED)]
    since = min(clock.now(), max(at for _, at in drops)) - DAYS_COMPARED
    own = model.unscoped.filter(serial_number__in=serials, **{f"{SENT_AT[model]}__gte": since})
    rows = list(set(own.values_list("serial_number", SENT_AT[model])[:ROWS_COMPARED]))
    if len(rows) < FEWEST_BROKEN:
        return [], {}
    return rows, _silences([Q(serial_number__in={serial for serial, _ in rows}, logged_at__gte=since - DAY)])


def _die_before_their_last_reading(east: timedelta) -> bool:
    """A terminal whose battery is nearly dead drops soon after. Whether they do so only by the business's clock."""
    ids = ids_of(tables.StatusItem)
    if abs(east) < LEAST_OFFSET or not ids or not isinstance(ids[0], int):
        return False
    flat: dict[str, Any] = {"item_key": "battery_pct", "item_value__in": NEARLY_DEAD}
    flat["id__gt"] = ids[0] - READINGS_SEARCHED
    last: list[Sent] = list(dict(sorted(whole(tables.StatusItem, "serial_number", "reported_at", **flat))).items())
    silences = _silences([Q(serial_number=serial, logged_at__range=(at - DAY, at + 2 * DAY)) for serial, at in last])

    def deaths(offset: timedelta) -> int:
        return sum(any(-SLACK <= a - (at - offset) <= DIES_WITHIN for a, _ in silences[serial]) for serial, at in last)

    return deaths(east) >= max(2, len(last) / 2, TIMES_BETTER * deaths(timedelta()))


def _silences(stretches: list[Q]) -> dict[str, list[Silence]]:
    """By terminal, from each drop in these stretches of the log to the next row."""
    logs = tables.StatusLog.unscoped.filter(reduce(or_, stretches, Q(pk__in=[])))
    silences = defaultdict(list)
    for (serial, began, status), (same, ended, _) in pairwise(
        sorted(logs.values_list("serial_number", "logged_at", "status"))
    ):
        if status == "offline" and serial == same:
            silences[serial].append((began, ended))
    return silences
