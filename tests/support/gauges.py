"""Simulated gauges with a limit of 1, sampled every three minutes for six days, and a score of forecasts on them.

`python -m tests.support.gauges FIRST_SEED COUNT` prints the score.
"""

import sys
from datetime import timedelta

import numpy as np

from apps.analysis.forecast import forecast

STEP = timedelta(minutes=3)
HOURS = np.arange(6 * 480) / 20
HISTORY = 4 * 480
WATCHED_FROM = 96  # hours


def teeth(random, shortest, longest, height):
    edges = np.cumsum(random.uniform(shortest, longest) * random.uniform(0.85, 1.15, 3000)) - longest * random.random()
    return height * (np.interp(HOURS, edges, np.arange(edges.size)) % 1)


def daily(random, height):
    busyness = np.interp(HOURS, np.arange(7) * 24, random.uniform(0.88, 1.12, 7))
    return height * busyness * (1 + np.sin(2 * np.pi * (HOURS / 24 + random.random()))) / 2


def since(random):
    return HOURS - random.uniform(WATCHED_FROM + 1, WATCHED_FROM + 12)


def leak(random, shortest, longest):
    return 0.8 * np.maximum(since(random), 0) / random.uniform(shortest, longest)


def warm_up(random):
    age = since(random)
    return np.where(age < 0, 0.45, 0.5 * (1 - np.exp(-np.maximum(age, 0) / random.uniform(0.3, 3))))


def spike(random):
    return random.uniform(0.4, 0.8) * (abs(since(random)) < random.uniform(0.03, 0.2))


HARMLESS = {
    "flat": lambda random: 0 * HOURS + random.uniform(0, 0.55),
    "garbage collection": lambda random: teeth(random, 0.1, 1.5, random.uniform(0.2, 0.55)),
    "restarts": lambda random: teeth(random, 4, 30, random.uniform(0.2, 0.55)),
    "step": lambda random: random.uniform(0.2, 0.55) * (since(random) > 0),
    "daily cycle": lambda random: daily(random, random.uniform(0.2, 0.5)),
    "spike": spike,
    "warm-up": warm_up,
}
# Harmless too, though for a time nothing tells them from a leak.
MISLEADING = {
    "aimless drift": lambda random: np.clip(0.25 + np.cumsum(random.normal(0, 0.004, HOURS.size)), -0.15, 0.6),
    "a day twice as busy": lambda random: daily(random, 0.27) * np.interp(HOURS, [90, 96], [1, 2]),
    "a rise that stops": lambda random: np.minimum(leak(random, 4, 16), 0.4),
}
FAILING = {
    "fast leak": lambda random: leak(random, 1.5, 6),
    "slow leak": lambda random: leak(random, 8, 34),
    "sawtooth on a rising floor": lambda random: teeth(random, 0.1, 1, random.uniform(0.1, 0.3)) + leak(random, 6, 34),
    "leak under a daily cycle": lambda random: daily(random, random.uniform(0.1, 0.3)) + leak(random, 6, 34),
    "leak of many days": lambda random: daily(random, 0.15) + HOURS * random.uniform(0.0052, 0.0056),
    "crash loop": lambda random: teeth(random, 5, 20, 0.85),
}


def gauge(shape, seed):
    random = np.random.default_rng(seed)
    values = random.uniform(0.2, 0.3) + (HARMLESS | MISLEADING | FAILING)[shape](random)
    values += random.normal(0, random.uniform(0.002, 0.015), HOURS.size)
    values[random.random(HOURS.size) < 0.01] = np.nan
    return values


def first_warning(values, first, last):
    """As the sweep raises one: the same verdict twice, six minutes apart."""
    before = None
    for now in range(first, last, 2):
        found = forecast(values[max(0, now - HISTORY) : now], STEP, 1)
        if found and before:
            return now
        before = found
    return None


def has_false_alarm(shape, seed):
    return first_warning(gauge(shape, seed), HISTORY, HISTORY + 480) is not None


def warning_given(shape, seed):
    """How long before the gauge reached its limit, or None."""
    values = gauge(shape, seed)
    first = HISTORY + int(np.argmax(values[HISTORY:] < 0.5)) * (shape == "crash loop")
    failed = first + int(np.argmax(values[first:] >= 1))
    warned = first_warning(values, first, failed)
    return None if warned is None else (failed - warned) * STEP


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]), int(sys.argv[1]) + int(sys.argv[2]))
    for shape in HARMLESS | MISLEADING:
        print(f"{shape}: a false alarm on {sum(has_false_alarm(shape, seed) for seed in seeds)} of {len(seeds)} days")
    for shape in FAILING:
        leads = sorted(filter(None, (warning_given(shape, seed) for seed in seeds)))
        timely = sum(lead >= timedelta(minutes=15) for lead in leads)
        print(f"{shape}: {timely} of {len(seeds)} with 15 minutes or more to spare, median {leads[len(leads) // 2]}")
