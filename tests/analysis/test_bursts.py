import random
from collections import Counter

import pytest

from apps.analysis.bursts import Series, Usual, usual_rate


def test_the_tail_of_a_geometric_count_is_exact():
    assert Usual(mean=1, wobble=1).chance(5) == pytest.approx(0.5**5, rel=1e-4)


def test_a_days_incident_does_not_raise_the_usual_rate():
    assert usual_rate([4, 5, 3, 120, 4, 4], [1] * 6).mean == pytest.approx(4.1)


def test_a_rush_that_comes_every_day_is_no_burst():
    counts = {24 * day + 9: 30 for day in range(-7, 1)} | {15: 12}
    peak, chance = Series(counts, 24, range(-7, 0), lull=3).peak(range(24))
    assert peak == range(15, 16)
    assert chance < 1e-6


def test_ordinary_days_seldom_look_unlikely():
    dice, alarms = random.Random(1), 0
    for _ in range(200):
        counts = Counter(dice.randrange(-14 * 24, 24) for _ in range(150))
        alarms += Series(counts, 24, range(-14, 0), lull=3).peak(range(24))[1] < 0.01
    assert alarms <= 4
