"""What share usually fails, judged from a history that has bad periods of its own, and whether a share is above it."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from apps.analysis.chance import fisher_tail, rate_bounds
from apps.core import wording

SMALLEST_GROUP = 20
ALWAYS_TOO_HIGH = 0.15  # stands in where there is no history


class Share(NamedTuple):
    failed: int
    total: int

    @property
    def rate(self) -> float:
        return self.failed / self.total if self.total else 0

    def phrase(self, noun: str = "") -> str:
        whole = wording.count(self.total, noun) if noun else f"{self.total:,}"
        return f"{self.failed:,} of {whole} ({wording.percent(*self)})"


class Excess(IntEnum):
    NONE = 0
    DOUBTFUL = 1  # higher, but by too little or on too few to assert
    MARKED = 2
    CLEAR = 3


def excess(seen: Share, usual: Share | None) -> Excess:
    """A rise must be both unlikely and large: among thousands, even a point's difference is significant."""
    if not usual:
        least, _ = rate_bounds(*seen, z=3)
        if least > ALWAYS_TOO_HIGH:
            return Excess.MARKED
        return Excess.DOUBTFUL if seen.failed else Excess.NONE
    if seen.rate <= usual.rate:
        return Excess.NONE
    chance = fisher_tail(*seen, *usual)
    for level, luck, times, points in (
        (Excess.CLEAR, 1e-6, 2.5, 0.05),
        (Excess.MARKED, 1e-3, 1.8, 0.03),
        (Excess.DOUBTFUL, 0.03, 1.4, 0.015),
    ):
        if chance < luck and seen.rate >= max(min(times * usual.rate, 0.8), usual.rate + points):
            return level
    return Excess.NONE


def rules_out_a_rise(seen: Share, usual: Share | None) -> bool:
    """Whether there are enough to say that the true rate is near the usual one, and not only that no rise shows."""
    return usual is not None and rate_bounds(*seen)[1] < max(1.8 * usual.rate, usual.rate + 0.04)


def usual_share(groups: Iterable[Share]) -> Share | None:
    """The best quarter of the groups, pooled with every other that is not markedly worse. Most may be bad."""
    ranked = _ranked(groups)
    if not ranked:
        return None
    trusted = (len(ranked) + 3) // 4
    pool = _pooled(ranked[:trusted])
    for group in ranked[trusted:]:
        if excess(group, pool) < Excess.MARKED:
            pool = _pooled([pool, group])
    return pool


def high_usual_share(groups: Iterable[Share]) -> Share | None:
    """The group at the upper quartile, for a share that swings widely from one group to the next in normal times."""
    ranked = _ranked(groups)
    return ranked[3 * (len(ranked) - 1) // 4] if ranked else None


def _ranked(groups: Iterable[Share]) -> list[Share]:
    """Best first. One failure is added to each, so that a small and lucky group does not set the standard."""
    large = (group for group in groups if group.total >= SMALLEST_GROUP)
    return sorted(large, key=lambda group: ((group.failed + 1) / group.total, group))


def _pooled(groups: list[Share]) -> Share:
    return Share(sum(group.failed for group in groups), sum(group.total for group in groups))
