"""The one test of whether a template or a package takes terminals offline."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from apps.analysis import sequential
from apps.analysis.usual import Share
from apps.core import clock
from apps.estate.facts.cohorts import Listed
from apps.estate.facts.fleet.changes import (
    CLOCK_SLACK,
    DROPS_WITHIN,
    LONGER_THAN_A_RESTART,
    USUAL_DROPS,
    dropped_after,
    dropped_meanwhile,
    follows,
)
from apps.estate.facts.fleet.offline import Drop, batches, drops_between, usual_closings
from apps.estate.identity import owners

DROPS_LUCK = 0.002  # the chance of an alarm over a harmless change, however often it is looked at


class Harm(NamedTuple):
    dropped: list[Drop]  # a shop's terminals count once
    alarm: Share | None


def harm_after(applied_at: Mapping[str, datetime]) -> Harm:
    """Against the share of the other terminals that dropped meanwhile, so that a wider outage raises no alarm.

    Give the terminals in the order in which they were sent it.
    """
    drops = dropped_after(applied_at, DROPS_WITHIN)
    if not drops:
        return Harm([], None)
    mids = owners(drop.serial_number for drop in drops)
    dropped = list({mids.get(drop.serial_number, drop.serial_number): drop for drop in drops}.values())
    others = dropped_meanwhile(applied_at, drops[0].at - DROPS_WITHIN, clock.now())
    counted = {drop.serial_number for drop in dropped}
    neighbours = {drop.serial_number for drop in drops} - counted
    trials = (serial in counted for serial in applied_at if serial not in neighbours)
    return Harm(dropped, sequential.first_alarm(trials, min(0.99, USUAL_DROPS + others.rate), DROPS_LUCK))


def interrupted(applied_at: Mapping[str, datetime], within: timedelta) -> set[str]:
    """Those that were offline for longer than a restart soon after they applied it, even if they are back."""
    found = set()
    for batch in batches(Drop(serial, at, None) for serial, at in applied_at.items()):
        cohort = Listed(serials=frozenset(each.serial_number for each in batch))
        for drop in drops_between(batch[0].at - CLOCK_SLACK, batch[-1].at + within, cohort).listed():
            at = applied_at[drop.serial_number]
            if follows(drop.at, at) and drop.at <= at + within and drop.length() >= LONGER_THAN_A_RESTART:
                found.add(drop)
    return {drop.serial_number for drop in found - usual_closings(found)}
