"""Carrying out `adjust_cooldown`, which changes only a learned parameter."""

from apps.agents.actions.local import LocalTool
from apps.agents.models.decisions import Action
from apps.domains.config.learning import COOLDOWN
from apps.policy import learned
from apps.tools.gateway.client import Answer, Result


@LocalTool
def adjust_cooldown(action: Action) -> Answer:
    wanted = action.params["minutes"]
    if COOLDOWN.bounded(wanted) != wanted:
        return Answer(Result.REFUSED, f"A cooldown is from {COOLDOWN.least:g} to {COOLDOWN.most:g} minutes.")
    previous = learned.value_of(COOLDOWN.name, action.fingerprint_key)
    if learned.set_value(COOLDOWN.name, action.fingerprint_key, wanted, reason=f"Set by {action.ref}.") != wanted:
        return Answer(Result.REFUSED, "A supervisor has pinned this cooldown.")
    return Answer(Result.DONE, f"It was {previous:g} minutes.", previous)
