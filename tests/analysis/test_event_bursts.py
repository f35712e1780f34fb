import random
from itertools import chain

import pytest

from apps.analysis.chance import stratified_tail
from apps.analysis.event_bursts import find_event_bursts

DAY = 86400


def background(seed, events):
    dice = random.Random(seed)
    return [dice.uniform(0, DAY) for _ in range(events)]


def test_ordinary_days_raise_no_burst():
    assert sum(bool(find_event_bursts(background(seed, 300), 300 / DAY, DAY)) for seed in range(200)) <= 1


def test_two_bursts_are_told_apart_strongest_first():
    times = background(1, 100) + [20_000 + 20 * n for n in range(15)] + [60_000 + 30 * n for n in range(80)]
    first, second = find_event_bursts(times, 100 / DAY, DAY)
    assert 59_400 < first.first <= 60_000 < 62_370 <= first.last < 63_000
    assert 19_400 < second.first <= 20_000 < 20_280 <= second.last < 20_900


def test_a_difference_that_only_follows_the_strata_is_no_difference():
    assert stratified_tail([(80, 100, 8, 10), (1, 10, 10, 100)]) > 0.5
    assert stratified_tail([(80, 100, 1, 10), (8, 10, 10, 100)]) < 1e-9


def spread(dice, events, start, minutes):
    return [start + dice.uniform(0, 60 * minutes) for _ in range(events)]


@pytest.mark.parametrize("a_day", [2, 100, 1500])
@pytest.mark.parametrize("sizes", [(30, 30), (30, 600), (600, 30), (40, 300, 40)])
def test_sharp_bursts_within_the_hour_are_told_apart(a_day, sizes):
    for seed in range(5):
        dice, starts = random.Random(seed), [40_000 + 30 * 60 * place for place in range(len(sizes))]
        waves = [spread(dice, size, start, 4) for size, start in zip(sizes, starts, strict=True)]
        bursts = find_event_bursts(background(seed, a_day) + list(chain(*waves)), a_day / DAY, DAY)
        held = [[start for start in starts if burst.first <= start + 120 <= burst.last] for burst in sorted(bursts)]
        assert held == [[start] for start in starts]


@pytest.mark.parametrize(("events", "minutes"), [(12, 45), (25, 120), (60, 280), (200, 120)])
def test_a_slow_burst_is_not_cut_at_its_chance_gaps(events, minutes):
    found = [find_event_bursts(spread(random.Random(seed), events, 0, minutes), 5 / DAY, DAY) for seed in range(100)]
    assert sum(len(bursts) == 1 for bursts in found) >= 98
