"""Terminals whose own latest reading says that their clock is wrong."""

from datetime import timedelta

from apps.estate.facts.fleet import readings
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look(look: Look) -> None:
    offsets = {}
    for serial, offset in readings.clock_offsets().items():
        if offset is None:
            look.kept.add(Key(Kind.CLOCK_SKEW, serial))  # no reading says that it was put right
        elif abs(offset) > readings.MOST_SECONDS_OFF:
            offsets[serial] = offset
    look.keep(Key(Kind.CLOCK_SKEW, serial) for serial in offsets)
    new = [serial for serial in offsets if Key(Kind.CLOCK_SKEW, serial) not in look.standing]
    for serial, at in readings.clocks_read_at(new).items():
        look.find(Condition(Key(Kind.CLOCK_SKEW, serial), SubjectType.TERMINAL, at, {"offset_s": offsets[serial]}))


CLOCKS = Sweep("clocks", timedelta(minutes=5), lambda now: readings.newest_reading_id(), _look)
