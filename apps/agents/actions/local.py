"""The tools that change only Tillwatch's own tables. Each runs in the transaction that records it."""

from collections.abc import Callable

from apps.agents.models.decisions import Action, Recommendation
from apps.agents.parameters.pushes import COOLDOWN
from apps.core import clock
from apps.policy import learned
from apps.tools.gateway.client import Answer, Result


def enrich_risk_hit(action: Action) -> Answer:
    earlier = Recommendation.objects.waiting().filter(hit_id=action.params["hit_id"])
    earlier.update(status=Recommendation.Status.DISMISSED, decided_at=clock.now(), note=f"{action.ref} replaced it.")
    Recommendation.objects.create(action=action, created_at=clock.now(), **action.params)
    return Answer(Result.DONE, "It is in the supervisors' queue.")


def adjust_cooldown(action: Action) -> Answer:
    wanted = action.params["minutes"]
    if COOLDOWN.bounded(wanted) != wanted:
        return Answer(Result.REFUSED, f"A cooldown is from {COOLDOWN.least:g} to {COOLDOWN.most:g} minutes.")
    previous = learned.value_of(COOLDOWN.name, action.fingerprint_key)
    if learned.set_value(COOLDOWN.name, action.fingerprint_key, wanted, reason=f"Set by {action.ref}.") != wanted:
        return Answer(Result.REFUSED, "A supervisor has pinned this cooldown.")
    return Answer(Result.DONE, f"It was {previous:g} minutes.", previous)


LOCAL_TOOLS: dict[str, Callable[[Action], Answer]] = {
    each.__name__: each for each in (enrich_risk_hit, adjust_cooldown)
}
