"""Measures of rollouts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Count, Q

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.estate.models import DeviceUpgrade, Rollout

HALTED = ("paused", "rolled_back")
TOLERATED_SHARE = 0.05
BAD_FROM = (3, 0.15)  # failures, and their share of the results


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
    return halts_of(list(_courses(window)))


def _courses(window: Window) -> Iterator[Course]:
    least, share = BAD_FROM
    for rollout in Rollout.objects.filter(**window.on("inserted_at")):
        counts = DeviceUpgrade.objects.filter(package_id=rollout.package_id, config=rollout).aggregate(
            devices=Count("id"), results=Count("update_result"), failed=Count("id", filter=Q(update_result="failed"))
        )
        if counts["results"]:
            is_bad = counts["failed"] >= max(least, share * counts["results"])
            yield Course(is_bad, rollout.status in HALTED, counts["failed"], counts["devices"])
