import random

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
