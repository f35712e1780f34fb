"""The old rules that only tell people things. Those that act are the live estate's own."""

from collections import Counter
from datetime import datetime, timedelta

from apps.agents.measures.incidents import STORM
from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.core import clock
from apps.domains.settlement.measures import warnings
from apps.estate.models import Terminal
from apps.simulator.live.estate import LiveEstate

LOOKS_EVERY, SILENT_FOR = timedelta(minutes=5), timedelta(minutes=10)


def run_old_rules(estate: LiveEstate, window: Window) -> Tallies:
    """Every alert is shown by itself: one for each silent terminal at each look, and a mail for each miss."""
    by_hour: Counter[datetime] = Counter()
    while estate.now < window.end:
        now = estate.step(min(window.end, estate.now + LOOKS_EVERY))
        by_hour[now.replace(minute=0)] += Terminal.objects.filter(heart__lte=now - SILENT_FOR).count()
    with clock.stopped_at(window.end):
        alerts = by_hour.total() + warnings(window)["misses_warned"].whole
    in_storms = sum(count for count in by_hour.values() if count >= STORM)
    return {
        "findings_an_incident": Tally(alerts, alerts),
        "findings_in_a_storm": Tally(in_storms, in_storms),
        "shown_a_day": Tally(alerts, (window.end - window.start) / timedelta(days=1)),
    }
