"""Whether a rollout fails more than it may, by a test that can be looked at after every device.

The evidence is a likelihood ratio, averaged over how bad the fault is and when it set in. While the true rate is at
most the tolerated one, the chance that it ever reaches 1/a is at most a (Ville's inequality), however often one looks.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from apps.analysis.chance import rate_bounds
from apps.analysis.usual import Share

WHOLE_LUCK, SEGMENTS_LUCK = 0.013, 0.005  # the chances of halting a sound rollout
# How far a fault takes the rate from the tolerated one towards 1, each with its weight.
FAULTS = ((0.08, 0.2), (0.16, 0.25), (0.32, 0.2), (0.55, 0.2), (0.85, 0.15))
LATE_ONSET, HALF_OF_ONSETS_WITHIN = 0.15, 300  # the weight of faults that set in later; devices
LEAST_TOLERATED, TOLERATED_WITHOUT_HISTORY = 0.02, 0.06
BEARABLE = 0.05  # of a rollout's devices, failed
SMALLEST_STEP, USUAL_STEP = 5, 50


class Trial(NamedTuple):
    """One device. One that has yet to finish has not failed, so that quick failures cannot mislead."""

    has_failed: bool
    attributes: Mapping[str, str | None]


@dataclass(frozen=True)
class Alarm:
    share: Share  # when the evidence first sufficed
    segment: Mapping[str, str] = field(default_factory=dict)


def tolerated_rate(usual: Share | None) -> float:
    """The usual rate is itself an estimate, so this is the top of its range."""
    return max(LEAST_TOLERATED, rate_bounds(*usual, z=1)[1]) if usual else TOLERATED_WITHOUT_HISTORY


def first_alarm(failures: Iterable[bool], tolerated: float, luck: float) -> Share | None:
    """The shortest beginning that shows a higher rate. The order must not depend on the results."""
    rates = [tolerated + (1 - tolerated) * reach for reach, _ in FAULTS]
    factors = {True: [rate / tolerated for rate in rates], False: [1 - reach for reach, _ in FAULTS]}
    ratios, failed = [(1 - LATE_ONSET) * weight for _, weight in FAULTS], 0
    for total, has_failed in enumerate(failures, 1):
        onset = (
            LATE_ONSET * HALF_OF_ONSETS_WITHIN / (HALF_OF_ONSETS_WITHIN + total - 1) / (HALF_OF_ONSETS_WITHIN + total)
        )
        ratios = [
            (ratio + onset * weight) * factor
            for ratio, (_, weight), factor in zip(ratios, FAULTS, factors[has_failed], strict=True)
        ]
        failed += has_failed
        if has_failed and luck * sum(ratios) >= 1:
            return Share(failed, total)
    return None


def find_alarm(trials: Sequence[Trial], tolerated: float, segments: int) -> Alarm | None:
    """In the order sent. `segments` is how many the whole rollout has, reached or not: they share one allowance."""
    if share := first_alarm((trial.has_failed for trial in trials), tolerated, WHOLE_LUCK):
        return Alarm(share)
    parts: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for trial in trials:
        for name, value in trial.attributes.items():
            if value:
                parts[name, value].append(trial.has_failed)
    luck = SEGMENTS_LUCK / max(segments, len(parts), 1)
    alarms = [
        Alarm(share, {name: value})
        for (name, value), failures in parts.items()
        if any(failures) and (share := first_alarm(failures, tolerated, luck))
    ]
    return max(alarms, key=lambda alarm: alarm.share.rate, default=None)


def is_cleared(finished: Share, tolerated: float) -> bool:
    """Whether so many have finished that even a mild fault in the whole is unlikely."""
    return rate_bounds(*finished)[1] < tolerated + (1 - tolerated) * FAULTS[0][0]


def step_size(finished: Share, planned: int, tolerated: float) -> int:
    """Until it is cleared, a step risks half of the failures that can still be borne.

    A step never more than doubles the rollout, and stays small even then, since a fault may set in late.
    """
    size = min(finished.total, max(USUAL_STEP, BEARABLE * planned))
    if not is_cleared(finished, tolerated):
        size = min(size, (BEARABLE * planned - finished.failed) / rate_bounds(*finished)[1] / 2)
    return max(SMALLEST_STEP, int(size))
