"""Whether terminals dropped after an action more than others did."""

from collections.abc import Collection
from datetime import timedelta

from apps.agents.models.outcomes import Label
from apps.agents.outcomes.verifying import Check, Effect
from apps.analysis.chance import fisher_tail
from apps.core import wording
from apps.estate.facts.fleet.changes import LONGER_THAN_A_RESTART, SOON_AFTER, dropped_after, dropped_meanwhile

ABOUT_THEN = timedelta(minutes=45)
BY_CHANCE = 0.01
__all__ = ["ABOUT_THEN", "LONGER_THAN_A_RESTART", "SOON_AFTER", "harm_to"]


def harm_to(serials: Collection[str], check: Check) -> Effect | None:
    """`serials` are those that took the action in."""
    start, end = check.acted_at, check.ended_at + SOON_AFTER
    if not (hurt := len(dropped_after(dict.fromkeys(serials, start), end - start))):
        return None
    others_dropped, others = dropped_meanwhile(set(serials), start, end)
    if fisher_tail(hurt, len(serials), others_dropped, others) > BY_CHANCE:
        return None
    return Effect(
        Label.WORSENED,
        f"{hurt:,} of {wording.count(len(serials), 'terminal')} went offline soon after it and stayed so,"
        f" against {others_dropped:,} of the other {others:,}.",
        0,
    )
