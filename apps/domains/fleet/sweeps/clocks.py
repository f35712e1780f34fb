"""Terminals whose own latest reading says that their clock is wrong."""

import re
from datetime import datetime, timedelta

from django.db.models import Max, OuterRef, QuerySet, Subquery

from apps.estate.identity import having
from apps.estate.models import StatusItem, Terminal
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

FRESH_FOR = timedelta(days=7)
MOST_SECONDS_OFF = 120
SECONDS = re.compile(r"([+-]?\d{1,10}(?:\.\d{1,9})?) ?s?")


def _change_marker(now: datetime) -> object:
    return StatusItem.objects.aggregate(Max("id"))


def _latest(now: datetime, column: str) -> QuerySet[Terminal, tuple[str, object]]:
    """The readings are indexed by serial number alone, so each terminal's are sought."""
    readings = StatusItem.objects.filter(
        serial_number=OuterRef("serial_number"), item_key="clock_offset_s", reported_at__range=(now - FRESH_FOR, now)
    )
    return Terminal.objects.values_list("serial_number", Subquery(readings.order_by("-reported_at").values(column)[:1]))


def _look(look: Look) -> None:
    offsets = {}
    for serial, text in _latest(look.now, "item_value"):
        if not (number := SECONDS.fullmatch(str(text).strip())):
            look.kept.add(Key(Kind.CLOCK_SKEW, serial))  # no reading says that it was put right
        elif abs(offset := round(float(number[1]))) > MOST_SECONDS_OFF:
            offsets[serial] = offset
    look.keep(Key(Kind.CLOCK_SKEW, serial) for serial in offsets)
    new = [serial for serial in offsets if Key(Kind.CLOCK_SKEW, serial) not in look.standing]
    for serial, at in having(_latest(look.now, "reported_at"), "serial_number", new):
        look.find(Condition(Key(Kind.CLOCK_SKEW, serial), SubjectType.TERMINAL, at, {"offset_s": offsets[serial]}))


CLOCKS = Sweep("clocks", timedelta(minutes=5), _change_marker, _look)
