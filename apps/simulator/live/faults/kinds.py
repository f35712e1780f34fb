"""How a kind of fault is declared, and what it is given to work with."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import cleandoc
from random import Random

from apps.simulator.live.devices import Device
from apps.simulator.live.parts import Parts
from apps.simulator.live.truth import Fault
from apps.simulator.world.calendar import HOUR

ANY_HOUR, WORKING_HOURS = (0, 24), (9, 16)


@dataclass
class Scene:
    """Choices depend on the luck and the fleet alone, never on the run's state, so two runs get the same fault."""

    parts: Parts
    fault: Fault
    luck: Random
    strength: float  # from 0 to 1
    serial: str | None  # the terminal that was asked for

    def between(self, weakest: float, strongest: float) -> float:
        return weakest + (strongest - weakest) * self.strength

    def device(self, fits: Callable[[Device], object] = lambda device: True) -> Device:
        devices = self.parts.devices
        fitting = [device for device in devices.all if fits(device) and not device.terminal.merchant.hours]
        return devices.named(self.serial) if self.serial else self.luck.choice(fitting or devices.all)

    def segment(self, key: str, among: Sequence[Device], least: int) -> list[Device]:
        """Those with one value of an attribute, which becomes the culprit: the largest group if none has `least`."""
        groups: dict[str, list[Device]] = defaultdict(list)
        for device in among:
            groups[getattr(device.terminal, key)].append(device)
        large = [value for value, members in groups.items() if len(members) >= least]
        value = self.luck.choice(large) if large else max(groups, key=lambda value: len(groups[value]))
        if self.serial and (asked := getattr(self.device().terminal, key)) in groups:
            value = asked
        self.fault.culprit[key] = value
        return groups[value]

    def strike(self, devices: Sequence[Device], share: float = 1) -> list[Device]:
        struck = self.luck.sample(devices, round(len(devices) * share))
        self.fault.serials += sorted(device.serial for device in struck)
        return struck

    def lasts(self, least_hours: float, most_hours: float, ended_by: str = "people") -> int:
        """Unless something mends it sooner. Returns that end."""
        end = self.fault.at + int(self.luck.uniform(least_hours, most_hours) * HOUR)
        self.parts.run.at(end, self.fault.end, end, ended_by)
        return end


@dataclass(frozen=True)
class Kind:
    summary: str
    per_week: float  # in an estate of 1,000 terminals
    grows_with_fleet: bool
    hours: tuple[float, float]
    begin: Callable[[Scene], None]


KINDS: dict[str, Kind] = {}


def kind(
    per_week: float, hours: tuple[float, float] = ANY_HOUR, grows_with_fleet: bool = False
) -> Callable[[Callable[[Scene], None]], None]:
    def register(begin: Callable[[Scene], None]) -> None:
        KINDS[begin.__name__] = Kind(cleandoc(begin.__doc__ or ""), per_week, grows_with_fleet, hours, begin)

    return register
