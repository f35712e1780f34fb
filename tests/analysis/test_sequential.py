"""The test's error rates, by seeded simulation. `python -m tests.analysis.test_sequential` prints them at length."""

import random

import pytest

from apps.analysis.sequential import BEARABLE, Trial, find_alarm, first_alarm, step_size, tolerated_rate
from apps.analysis.usual import Share

VALUES = {"model": 6, "firmware_band": 4, "carrier": 4, "area": 10}
CANARY_SHARE, IN_FLIGHT, HISTORY, LARGEST = 0.08, 4, 600, 200


def sound(luck, usual):
    return lambda number, device: usual


def bad_package(luck, usual):
    rate = luck.uniform(0.15, 0.8)
    return lambda number, device: rate


def bad_model(luck, usual):
    rate = luck.uniform(0.5, 1)
    return lambda number, device: rate if device["model"] == "0" else usual


def late_fault(luck, usual):
    rate = luck.uniform(0.15, 0.8)
    return lambda number, device: rate if number >= 300 else usual


def roll_out(luck, fault, planned):
    """How many had failed when it was halted, or None. The canary goes out a few at a time, and the rest in steps."""
    usual = luck.uniform(0.015, 0.05)
    tolerated = tolerated_rate(Share(sum(luck.random() < usual for _ in range(HISTORY)), HISTORY))
    rate_of, trials, failed = fault(luck, usual), [], 0
    while (sent := len(trials)) < planned:
        size = IN_FLIGHT if sent < CANARY_SHARE * planned else step_size(Share(failed, sent), planned, tolerated)
        for number in range(sent, min(planned, sent + min(size, LARGEST))):
            device = {name: str(luck.randrange(count)) for name, count in VALUES.items()}
            trials.append(Trial(luck.random() < rate_of(number, device), device))
        more = sum(trial.has_failed for trial in trials[sent:])
        failed += more
        if more and find_alarm(trials, tolerated, sum(VALUES.values())):
            return failed
    return None


def halted(fault, planned, runs):
    luck = random.Random(f"{fault.__name__} {planned}")
    results = [roll_out(luck, fault, planned) for _ in range(runs)]
    limit = planned + 1 if fault is sound else BEARABLE * planned
    return sum(failed is not None and failed < limit for failed in results) / runs


def test_under_2_in_100_sound_rollouts_are_halted():
    assert halted(sound, 250, 300) < 0.02


@pytest.mark.parametrize(("fault", "planned"), [(bad_package, 500), (bad_model, 1000), (late_fault, 3000)])
def test_bad_rollouts_are_halted_before_5_in_100_have_failed(fault, planned):
    assert halted(fault, planned, 40) >= 0.95


def test_looking_after_every_device_keeps_the_promised_error_rate():
    luck = random.Random(1)
    alarms = [first_alarm((luck.random() < 0.05 for _ in range(300)), 0.05, 0.1) for _ in range(500)]
    assert 0 < sum(map(bool, alarms)) <= 50


def test_an_alarm_names_the_segment_when_the_whole_hides_it():
    trials = [Trial(number % 40 == 0, {"model": "rare" if number % 40 == 0 else "usual"}) for number in range(400)]
    assert find_alarm(trials, 0.04, 30).segment == {"model": "rare"}


if __name__ == "__main__":
    for planned in (250, 1000):
        faults = [sound, bad_package, bad_model, *[late_fault] * (planned > 300)]
        print(planned, {each.__name__: halted(each, planned, 500) for each in faults})
