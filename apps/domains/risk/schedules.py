from datetime import timedelta

from apps.agents.incidents.bulk import update_all
from apps.agents.models.decisions import Recommendation
from apps.core import clock
from apps.core.periodic import Postponed, periodic
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.risk import decided_among


@periodic(every=timedelta(minutes=5), name="agents.tidy_advice")
def tidy_advice() -> None:
    """Holds are decided in the risk system, which tells nobody."""
    waiting = Recommendation.objects.waiting()
    try:
        with explaining_failures():
            decided = decided_among(list(waiting.values_list("hit_id", flat=True)))
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
    ended = {"status": Recommendation.Status.DISMISSED, "decided_at": clock.now()}
    update_all(waiting, "hit_id", decided, note="The hold was decided in the risk system.", **ended)
