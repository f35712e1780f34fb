"""The TMS's and the switch's gauges. A value, once past, never changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from hashlib import blake2b
from math import inf

from apps.sensors.prometheus.signals import ACQUIRER_LINK, MEMORY, REVERSAL_BACKLOG, RUN_QUEUE, TARGET
from apps.simulator.live.run import Run
from apps.simulator.live.truth import Fault
from apps.simulator.script import Span
from apps.simulator.world.calendar import MINUTE

LIMITS = {MEMORY: 4 * 2**30, RUN_QUEUE: 50, REVERSAL_BACKLOG: 500}
INSTANCES = {"tms": "tms-1:4000", "jpos": "switch-1:9100", "mms": "mms-1:9100"}
ACQUIRERS = ("primary", "secondary")
RECLAIMED_BY_GC = 0.9
USUAL_REMEMBERED = 50_000


@dataclass(eq=False)
class Trend:
    """A steady rise, as a share of the gauge's limit."""

    fault: Fault
    per_second: float
    ceiling: float = inf
    collections: list[tuple[int, float]] = field(default_factory=list)  # when, and how much each gave back

    def added(self, moment: int) -> float:
        if not self.fault.at <= moment < (self.fault.ended_at or inf):
            return 0
        given_back = sum(amount for at, amount in self.collections if at <= moment)
        return min(self.ceiling, (moment - self.fault.at) * self.per_second - given_back)


class Gauges:
    def __init__(self, run: Run) -> None:
        self.run, luck = run, run.luck("gauges")
        self.trends: dict[str, list[Trend]] = {name: [] for name in LIMITS}
        self.down: dict[str, list[Span]] = {name: [] for name in (*INSTANCES, *ACQUIRERS)}
        self.log_level, self.scrape_seconds = "info", 30
        self._memory_floor, self._tooth = luck.uniform(0.25, 0.4), luck.uniform(0.06, 0.2)
        self.usual = lru_cache(USUAL_REMEMBERED)(self._usual)  # each look asks for much the same days again
        self._tooth_seconds = luck.randint(20 * MINUTE, 90 * MINUTE)

    def series(self, signal: str) -> Iterator[tuple[dict[str, str], Callable[[int], int | None]]]:
        """Labels, and the value at a moment: None while its process cannot be scraped."""
        if signal == ACQUIRER_LINK:
            yield from (({"acquirer": name}, partial(self._is_up, name)) for name in ACQUIRERS)
        elif signal == TARGET:
            yield from (({"job": job, "instance": at}, partial(self._is_up, job)) for job, at in INSTANCES.items())
        else:
            job = "jpos" if signal == REVERSAL_BACKLOG else "tms"
            yield {"instance": INSTANCES[job]}, partial(self._scraped, signal, job)

    def share_of_limit(self, signal: str, moment: int) -> float:
        return self.usual(signal, moment) + sum(trend.added(moment) for trend in self.trends[signal])

    def collect_garbage(self) -> None:
        for trend in self.trends[MEMORY]:
            if "trigger_gc" in trend.fault.remedies:
                trend.collections.append((self.run.now + 1, RECLAIMED_BY_GC * trend.added(self.run.now)))

    def _scraped(self, signal: str, job: str, moment: int) -> int | None:
        return round(LIMITS[signal] * self.share_of_limit(signal, moment)) if self._is_up(job, moment) else None

    def _is_up(self, name: str, moment: int) -> int:
        return int(not any(start <= moment < end for start, end in self.down[name]))

    def _usual(self, signal: str, moment: int) -> float:
        digest = blake2b(f"{self.run.world.seed}/{signal}/{moment // 30}".encode(), digest_size=2).digest()
        noise = int.from_bytes(digest) / 2**16
        if signal == MEMORY:
            return self._memory_floor + self._tooth * (moment / self._tooth_seconds % 1) + 0.01 * noise
        busyness = max(0, 1 - abs(self.run.calendar.local(moment).hour - 14) / 10)
        return (0.02 + 0.06 * busyness) * (0.5 + noise) + 0.15 * (noise > 0.995)
