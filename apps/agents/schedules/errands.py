from datetime import timedelta

from apps.agents.models.incidents import About
from apps.agents.roster.rollout.watches import keep_watches
from apps.agents.turns.errands import end_errand, errands
from apps.core.periodic import Postponed, periodic
from apps.estate.errors import SourceUnavailable, explaining_failures


@periodic(every=timedelta(minutes=1))
def watch_rollouts() -> None:
    try:
        with explaining_failures():
            keep_watches()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None


@periodic(every=timedelta(minutes=5))
def end_template_errands() -> None:
    for incident in errands().active().filter(subject_type=About.TEMPLATE):
        end_errand(incident, "The outage that was blamed on it is over.")
