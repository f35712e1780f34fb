"""Hands out days, terminals and segments, so that no two incidents confound each other by accident."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from apps.simulator.faults.incident import Incident
from apps.simulator.script import Script
from apps.simulator.world.fleet import Merchant, Terminal

ATTRIBUTES = (
    "area",
    "carrier",
    "connectivity",
    "vendor",
    "model",
    "firmware_band",
    "group_name",
    "tier",
    "merchant_id",
)
HISTORY_DAYS = 10  # left free of faults, so that there is a normal to compare with
MOST_OVERLAP = 0.62

Segment = dict[str, str]
Fault = Callable[["Stage"], Iterator[Incident]]
Item = TypeVar("Item")


class NoRoom(Exception):
    """This estate is too small or too short for one more such incident."""


class Stage:
    def __init__(self, script: Script) -> None:
        self.script, self.world, self.calendar = script, script.world, script.world.calendar
        self.random = script.world.random("faults")
        self._taken: dict[str, set[object]] = defaultdict(set)

    def pick(self, options: Iterable[Item]) -> Item:
        if not (choices := list(options)):
            raise NoRoom
        return self.random.choice(choices)

    def take(self, diary: str, options: Iterable[Item]) -> Item:
        """One that this diary has not given out before."""
        choice = self.pick(option for option in options if option not in self._taken[diary])
        self._taken[diary].add(choice)
        return choice

    def days(self, days_before_today: int = 1) -> range:
        return range(HISTORY_DAYS, self.calendar.today - days_before_today + 1)

    def day(self, diary: str, days_before_today: int = 1) -> int:
        return self.take(diary, self.days(days_before_today))

    def is_free(self, terminal: Terminal) -> bool:
        return terminal not in self.script.spared and not terminal.merchant.hours

    def terminal(self, among: Iterable[Terminal]) -> Terminal:
        """One whose story is its own from now on."""
        terminal = self.pick(terminal for terminal in among if self.is_free(terminal) and terminal.is_traceable)
        self.script.spare(terminal)
        return terminal

    def merchant(self, fits: Callable[[Merchant], object]) -> Merchant:
        merchant = self.pick(
            merchant
            for merchant in self.world.merchants
            if fits(merchant)
            and merchant.in_mms
            and all(terminal.is_traceable and terminal not in self.script.spared for terminal in merchant.terminals)
        )
        for terminal in merchant.terminals:
            self.script.spare(terminal)
        return merchant

    def segment(
        self,
        keys: Sequence[str],
        among: Sequence[Terminal],
        least: int,
        weigh: Callable[[Terminal], float] = lambda _: 1,
    ) -> tuple[Segment, list[Terminal]]:
        """At least `least` terminals and at most half of them all, which no other attribute selects nearly as well."""
        groups: dict[tuple[str, ...], list[Terminal]] = defaultdict(list)
        for terminal in among:
            groups[tuple(getattr(terminal, key) for key in keys)].append(terminal)
        overall = _weights(among, weigh)
        for values, members in self.random.sample(list(groups.items()), len(groups)):
            if not least <= len(members) <= len(among) / 2:
                continue
            segment, total = dict(zip(keys, values, strict=True)), sum(map(weigh, members))
            own = {*keys, *(["vendor"] if "model" in keys else [])} if len(keys) == 1 else set()
            overlaps = (
                shared / (total + overall[key, value] - shared)
                for (key, value), shared in _weights(members, weigh).items()
                if key not in own
            )
            if max(overlaps) <= MOST_OVERLAP:
                return segment, members
        raise NoRoom

    def share_of(self, terminals: Sequence[Terminal], least: float, most: float) -> list[Terminal]:
        return self.random.sample(terminals, round(len(terminals) * self.random.uniform(least, most)))


def _weights(terminals: Sequence[Terminal], weigh: Callable[[Terminal], float]) -> dict[tuple[str, str], float]:
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for terminal in terminals:
        weight = weigh(terminal)
        for key in ATTRIBUTES:
            weights[key, getattr(terminal, key)] += weight
    return weights


def commonest_area(terminals: Iterable[Terminal]) -> str:
    return Counter(terminal.area for terminal in terminals).most_common(1)[0][0]
