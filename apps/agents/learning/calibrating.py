"""A curve from stated confidence to verified success."""

from collections import Counter
from statistics import fmean

from django.db import transaction

from apps.agents.learning import lessons
from apps.agents.learning.trials import FEWEST, REMEMBERED_FOR, Tally, Trial, grouped, stated_for
from apps.agents.models.decisions import Action
from apps.agents.models.outcomes import Lesson
from apps.core import clock
from apps.policy import bounds
from apps.policy.calibration import store_curve
from apps.policy.models import CalibrationCurve, Policy

BANDS = 20
TRUST_IN_THE_STATED = 10  # as so many samples that bear it out exactly
HAIR = 1e-6

Points = list[tuple[float, float]]


def band_of(confidence: float) -> int:
    return min(int(confidence * BANDS + HAIR), BANDS - 1)


@transaction.atomic
def learn_calibration(agent: str, trials: list[Trial]) -> None:
    stored = CalibrationCurve.objects.filter(agent=agent).first()
    if len(trials) < FEWEST and not stored:
        return
    policy = Policy.of(agent)
    first_floor = max(policy.t1_floor, bounds.T1_FLOOR)
    points = curve(trials, first_floor, max(first_floor, policy.t2_floor, bounds.T2_FLOOR), _rejections(agent))
    if stored and (stored.points, stored.samples) == ([list(point) for point in points], len(trials)):
        return
    store_curve(agent, points, len(trials))
    means = {band: fmean(trial.stated for trial in alike) for band, alike in _by_band(trials).items()}
    moves = ", ".join(f"{stated:.2f} to {dict(points)[round(stated, 4)]:.2f}" for stated in sorted(means.values()))
    text = f"Stated confidence is corrected from {moves}." if moves else "Stated confidence is no longer corrected."
    lessons.record(Lesson.Kind.CALIBRATION, agent, agent, text, len(trials))


def curve(trials: list[Trial], first_floor: float, second_floor: float, rejections: Counter[int]) -> Points:
    """Where nothing was seen, a confidence stays as stated, so far as the curve can without falling."""
    seen = _never_falling(trials)
    unseen = {(band + 1) / BANDS for band in range(BANDS)} | {first_floor, second_floor}
    unseen |= {first_floor - HAIR, second_floor - HAIR}
    points = dict(seen)
    for stated in unseen - points.keys():
        least = max((share for at, share in seen if at < stated), default=0)
        points[stated] = min(max(stated, least), min((share for at, share in seen if at > stated), default=1))
    for floor, guarded in ((first_floor, trials), (second_floor, [trial for trial in trials if trial.tier != "T1"])):
        earned = _earned_from(floor, guarded, rejections)
        points = {at: min(share, floor - 0.01) if at < earned else share for at, share in points.items()}
    return sorted((at, round(share, 4)) for at, share in points.items())


def _by_band(trials: list[Trial]) -> dict[int, list[Trial]]:
    return dict(sorted(grouped(trials, lambda trial: band_of(trial.stated)).items()))


def _never_falling(trials: list[Trial]) -> Points:
    """Each band is shrunk towards what was stated, and then pooled with any neighbour that is out of order."""
    pools: list[tuple[list[float], float, float]] = []
    for alike in _by_band(trials).values():
        stated = round(fmean(trial.stated for trial in alike), 4)
        levels, hits = [stated], Tally.of(alike).hits + TRUST_IN_THE_STATED * stated
        weight: float = len(alike) + TRUST_IN_THE_STATED
        while pools and pools[-1][1] / pools[-1][2] > hits / weight:
            lower = pools.pop()
            levels, hits, weight = lower[0] + levels, lower[1] + hits, lower[2] + weight
        pools.append((levels, hits, weight))
    return [(stated, hits / weight) for levels, hits, weight in pools for stated in levels]


def _earned_from(floor: float, trials: list[Trial], rejections: Counter[int]) -> float:
    """The lowest stated confidence that may be lifted over a floor, and so out of a supervisor's sight.

    Under a floor only what a person approved has run, so what they rejected counts as failed.
    """
    earned = floor
    for band, alike in reversed(_by_band([trial for trial in trials if trial.stated < floor]).items()):
        if (Tally.of(alike) + Tally(0, rejections[band])).bounds[0] < floor:
            break
        earned = round(fmean(trial.stated for trial in alike), 4)
    return earned


def _rejections(agent: str) -> Counter[int]:
    rejected = Action.objects.filter(
        agent=agent, state=Action.State.REJECTED, created_at__gte=clock.now() - REMEMBERED_FOR
    ).select_related("decision")
    return Counter(
        band_of(stated_for(each.decision, each.tool, each.params, each.confidence or 0))
        for each in rejected
        if each.decision
    )
