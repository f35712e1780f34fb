"""What every part of a live estate shares: its time, its luck, its rows and its people."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import Any

from apps.simulator.live.ledger import Ledger
from apps.simulator.script import Script

Publish = Callable[[str, dict[str, Any] | str], None]
OFFICE_HOURS = (8, 18)


class TmsRefused(Exception):
    """The TMS will not do what was asked, and has changed nothing."""

    status = 409


class NotFound(TmsRefused):
    status = 404


class Forbidden(TmsRefused):
    status = 403


@dataclass
class OldRules:
    """What the TMS and its people do by themselves. Each can be switched at any time."""

    repush: bool = True
    rollout_watcher: bool = True
    exception_clerks: bool = True


class Run:
    """Times are epoch seconds. Events happen in time order, however the run is cut into steps."""

    def __init__(self, script: Script, out: Ledger, old_rules: OldRules) -> None:
        self.script, self.out, self.old_rules = script, out, old_rules
        self.world, self.calendar = script.world, script.world.calendar
        self.now = self.began = self.calendar.now
        self.publisher: Publish | None = None
        self._events: list[tuple[int, int, Callable[[], object]]] = []
        self._order = itertools.count()

    def luck(self, *identity: object) -> Random:
        """The same draws for the same identity, whatever else has happened."""
        return self.world.random("/".join(map(str, ("live", *identity))))

    def at(self, moment: float, action: Callable[..., object], *arguments: object) -> None:
        event: Callable[[], object] = partial(action, *arguments)
        heapq.heappush(self._events, (max(int(moment), self.now), next(self._order), event))

    def after(self, seconds: float, action: Callable[..., object], *arguments: object) -> None:
        self.at(self.now + seconds, action, *arguments)

    def daily(self, plan: Callable[[int], object], day: int | None = None) -> None:
        """Calls `plan` for today, and then at each midnight."""
        day = self.calendar.today if day is None else day
        plan(day)
        self.at(self.calendar.at(day + 1), self.daily, plan, day + 1)

    def if_ahead(self, moment: float, action: Callable[..., object], *arguments: object) -> None:
        """For a day's plan, part of which the history has covered."""
        if moment > self.began:
            self.at(moment, action, *arguments)

    def advance(self, until: int) -> None:
        while self._events and self._events[0][0] <= until:
            self.now, _, event = heapq.heappop(self._events)
            event()
        self.now = max(self.now, until)

    def publish(self, topic: str, clock_offset: int = 0, **payload: Any) -> None:
        if self.publisher:
            self.publisher(topic, {"ts": datetime.fromtimestamp(self.now + clock_offset, UTC).isoformat(), **payload})
