"""Whether terminals dropped after an action more than others did."""

from collections.abc import Collection
from datetime import timedelta

from apps.agents.models.outcomes import Label
from apps.agents.outcomes.verifying import Check, Effect
from apps.analysis.chance import fisher_tail
from apps.core import wording
from apps.estate.identity import having
from apps.estate.models import StatusLog, Terminal

SOON_AFTER = timedelta(minutes=15)
LONGER_THAN_A_RESTART = timedelta(minutes=5)
ABOUT_THEN = timedelta(minutes=45)
BY_CHANCE = 0.01


def harm_to(serials: Collection[str], check: Check) -> Effect | None:
    """`serials` are those that took the action in. One that dropped at about this time yesterday is only closing."""
    start, end = check.acted_at, min(check.ended_at + SOON_AFTER, check.now - LONGER_THAN_A_RESTART)
    drops = StatusLog.objects.filter(status="offline").values_list("serial_number", flat=True)
    lasting = drops.filter(
        logged_at__range=(start, end),
        terminal__status__iexact="offline",
        terminal__heart__lte=end + LONGER_THAN_A_RESTART,
    )
    if end < start or not (dropped := set(having(lasting, "serial_number", serials))):
        return None
    day = timedelta(days=1)
    yesterday = drops.filter(logged_at__range=(start - day - ABOUT_THEN, end - day + ABOUT_THEN))
    hurt = len(dropped.difference(having(yesterday, "serial_number", dropped)))
    others_dropped, others = lasting.distinct().count() - len(dropped), Terminal.objects.count() - len(serials)
    if fisher_tail(hurt, len(serials), others_dropped, others) > BY_CHANCE:
        return None
    return Effect(
        Label.WORSENED,
        f"{hurt:,} of {wording.count(len(serials), 'terminal')} went offline soon after it and stayed so,"
        f" against {others_dropped:,} of the other {others:,}.",
        0,
    )
