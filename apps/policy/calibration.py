"""What an agent's stated confidence has turned out to be worth."""

from collections.abc import Iterable
from itertools import pairwise

from apps.core import clock
from apps.policy.models import CalibrationCurve


def calibrated(agent: str, stated: float) -> float:
    """The stated confidence itself, until a curve is learned. An odd one is left for the gate to refuse.

    Below its first point the curve falls to zero, and above its last it stays level: nothing was seen there.
    """
    points = CalibrationCurve.objects.filter(agent=agent).values_list("points", flat=True).first()
    if not points or not 0 <= stated <= 1:
        return stated
    for (left, low), (right, high) in pairwise([(0, 0), *points]):
        if left <= stated < right:
            return float(low + (high - low) * (stated - left) / (right - left))
    return float(points[-1][1])


def store_curve(agent: str, points: Iterable[tuple[float, float]], samples: int) -> None:
    """`points` pair a stated confidence with the share that succeeded. The shares must not fall."""
    ordered = sorted(points)
    if not all(0 <= number <= 1 for point in ordered for number in point):
        raise ValueError("A calibration curve's points are from 0 to 1.")
    if any(left == right or low > high for (left, low), (right, high) in pairwise(ordered)):
        raise ValueError("A calibration curve has one share for each confidence, and never falls.")
    fresh = {"points": [list(point) for point in ordered], "samples": samples, "learned_at": clock.now()}
    CalibrationCurve.objects.update_or_create(fresh, agent=agent)
