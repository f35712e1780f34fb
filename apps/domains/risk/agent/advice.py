"""Carrying out `enrich_risk_hit`, which only adds to the supervisors' queue."""

from apps.agents.actions.local import LocalTool
from apps.agents.models.decisions import Action, Recommendation
from apps.core import clock
from apps.tools.gateway.client import Answer, Result


@LocalTool
def enrich_risk_hit(action: Action) -> Answer:
    earlier = Recommendation.objects.waiting().filter(hit_id=action.params["hit_id"])
    earlier.update(status=Recommendation.Status.DISMISSED, decided_at=clock.now(), note=f"{action.ref} replaced it.")
    Recommendation.objects.create(action=action, created_at=clock.now(), **action.params)
    return Answer(Result.DONE, "It is in the supervisors' queue.")
