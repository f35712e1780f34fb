from apps.agents.incidents.bulk import update_all
from apps.agents.models.decisions import Recommendation
from apps.core import clock
from apps.estate.errors import explaining_failures
from apps.estate.identity import having
from apps.estate.models import RiskHit


def withdraw_stale_advice() -> None:
    """Holds are decided in the risk system, which tells nobody. Raises SourceUnavailable."""
    waiting = Recommendation.objects.waiting()
    if hit_ids := list(waiting.values_list("hit_id", flat=True)):
        with explaining_failures():
            decided = having(RiskHit.objects.exclude(status="Hold").values_list("id", flat=True), "id", hit_ids)
        ended = {"status": Recommendation.Status.DISMISSED, "decided_at": clock.now()}
        update_all(waiting, "hit_id", decided, note="The hold was decided in the risk system.", **ended)
