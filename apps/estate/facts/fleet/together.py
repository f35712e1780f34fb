"""When terminals that fail at about one time are one outage, and no longer the estate's ordinary background."""

from datetime import datetime, timedelta

from apps.analysis.chance import binomial_tail, poisson_tail
from apps.analysis.segments import Segment
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.fleet.offline import OtherDays

TOGETHER = timedelta(minutes=30)
SPREADING = timedelta(hours=8)  # the longest that one outage is taken to go on growing
FEWEST_TERMINALS, FEWEST_MERCHANTS = 8, 4
A_WHOLE_SITE = 5  # terminals; so many matter even to a chain that has far more
SCATTERED_SHARE, LEAST_SHARE, FLEET_SHARE = 0.02, 0.05, 0.25  # of the fleet; of a segment; of the fleet, to be its own
LEAST_RISE = 4
LUCK = 1e-6  # the search runs again each minute of every day
BACKGROUND = 0.003  # the least that is assumed of the rest, where none of it happens to have failed


def are_many(terminals: int, merchants: int) -> bool:
    return terminals >= FEWEST_TERMINALS and merchants >= FEWEST_MERCHANTS


def stands_out(segment: Segment, terminals: int, merchants: int) -> bool:
    """A shop's terminals fail together, so each merchant counts once towards the proof."""
    rest = max(BACKGROUND, segment.rest_failed / max(1, segment.rest_total))
    share = segment.failed / segment.total
    if not are_many(terminals, merchants) or segment.chance > LUCK or share < max(LEAST_SHARE, LEAST_RISE * rest):
        return False
    return binomial_tail(merchants, round(merchants / share), rest) < 100 * LUCK


def are_unusual_drops(start: datetime, terminals: int, merchants: int) -> bool:
    """Against the same half hour on other days."""
    usual = OtherDays(start, start + TOGETHER, Cohort()).usual_rate() * TOGETHER.total_seconds()
    return terminals >= LEAST_RISE * usual and poisson_tail(merchants, usual) < LUCK
