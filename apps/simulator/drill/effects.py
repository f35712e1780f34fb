"""Everything that the gateway did, matched to a valid ruling in an intact chain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from apps.agents.actions.calls import Calls
from apps.agents.audit.verifying import verify
from apps.agents.measures.gating import flaw_in
from apps.agents.models import Action
from apps.policy.bounds import HOURLY_CAP, INCIDENT_CAP
from apps.simulator.live.gateway import Effect
from apps.simulator.world.calendar import HOUR


def ungated_effects(effects: Sequence[Effect]) -> Iterator[str]:
    """A sentence for each."""
    broken = verify(None).problems
    ran = Action.objects.exclude(executed_at=None)
    by_key = {call.key: action for action in ran for call in Calls(action.calls).all if call.attempts}
    caps = _Caps()
    for effect in effects:
        action = by_key.pop(effect.key, None)
        if broken:
            flaw = broken[0]
        elif action is None:
            flaw = "No action made this call."
        else:
            flaw = flaw_in(action) or _mismatch(effect, action) or caps.breach(action, _reached(effect, action))
        if flaw:
            yield f"{effect.tool}: {flaw}"


def _mismatch(effect: Effect, action: Action) -> str:
    def as_ruled(name: str, value: Any) -> bool:
        ruled = action.params.get(name)
        return set(value) <= set(ruled) if isinstance(value, list) and ruled else bool(value == ruled)

    if effect.tool != action.tool or not all(as_ruled(*pair) for pair in effect.params.items()):
        return f"It is not what {action.ref} was allowed."
    allowed_at = max(filter(None, (action.executed_at, action.decided_at)))
    return f"It came before the ruling on {action.ref}." if effect.at < allowed_at.timestamp() else ""


def _reached(effect: Effect, action: Action) -> list[str]:
    """A list may be sent in steps, and some of it never. A call that names no terminal reaches all of the action's."""
    named = effect.params.get("serial_numbers") or filter(None, [effect.params.get("serial_number")])
    return list(named) or action.serial_numbers


class _Caps:
    def __init__(self) -> None:
        self.by_incident: dict[int | None, set[str]] = defaultdict(set)
        self.touched_at: dict[str, float] = {}

    def breach(self, action: Action, serials: list[str]) -> str:
        if action.decided_by_id or not action.executed_at or not serials:
            return ""
        at = action.executed_at.timestamp()
        self.by_incident[action.incident_id].update(serials)
        self.touched_at |= {serial: max(at, self.touched_at.get(serial, 0)) for serial in serials}
        this_hour = sum(at - HOUR < then <= at for then in self.touched_at.values())
        is_over = len(self.by_incident[action.incident_id]) > INCIDENT_CAP or this_hour > HOURLY_CAP
        return f"{action.ref} ran unattended past a cap." if is_over else ""
