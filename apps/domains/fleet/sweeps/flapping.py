"""Terminals that keep dropping and coming back."""

from datetime import timedelta

from apps.estate.facts.fleet.silences import DROPS_TO_FLAP, DROPS_TO_FLAP_ON, FLAPPING_WINDOW, drop_times, repeaters
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look(look: Look) -> None:
    def needed(serial: str) -> int:
        return DROPS_TO_FLAP_ON if Key(Kind.FLAPPING, serial) in look.standing else DROPS_TO_FLAP

    suspects = [serial for serial, rows in repeaters(look.now) if rows >= needed(serial)]
    for serial, dropped_at in drop_times(suspects, look.now - FLAPPING_WINDOW).items():
        if len(dropped_at) >= needed(serial):
            data = {"drops": len(dropped_at), "first_drop_at": dropped_at[0]}
            look.find(Condition(Key(Kind.FLAPPING, serial), SubjectType.TERMINAL, dropped_at[-1], data))


FLAPPING = Sweep("flapping", timedelta(minutes=2), repeaters, _look)
