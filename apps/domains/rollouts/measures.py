"""Measures of rollouts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.estate.facts.rollouts.upgrades import (
    HALTED,
    TOLERATED_SHARE,
    failure_rate,
    first_tries,
    is_bad,
    rollouts_begun,
    tries_of,
)


class Course(NamedTuple):
    is_bad: bool
    is_halted: bool
    failed: int
    devices: int


def halts_of(courses: Sequence[Course]) -> Tallies:
    return {
        "bad_rollouts_halted": Tally.of(
            each.is_halted and each.failed < TOLERATED_SHARE * each.devices for each in courses if each.is_bad
        ),
        "good_rollouts_halted": Tally.of(each.is_halted for each in courses if not each.is_bad),
    }


def halts(window: Window) -> Tallies:
    return halts_of(list(courses_in(window)))


def courses_in(window: Window) -> Iterator[Course]:
    for rollout in rollouts_begun(*window):
        tries = first_tries(tries_of(rollout))
        if (rate := failure_rate(tries)).total:
            yield Course(is_bad(rate), rollout.status in HALTED, rate.failed, len(tries))
