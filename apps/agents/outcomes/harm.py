"""Whether terminals dropped after an action more than others did."""

from collections.abc import Collection

from apps.agents.models.outcomes import Label
from apps.agents.outcomes.verifying import Check, Effect
from apps.analysis.chance import fisher_tail
from apps.core import wording
from apps.estate.facts.fleet.changes import SOON_AFTER, dropped_after, dropped_meanwhile

BY_CHANCE = 0.01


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
