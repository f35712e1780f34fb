"""The conditions that travel with an action. They are checked before each call, and while it waits."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property

from apps.agents.actions import blame, sendings
from apps.agents.actions.calls import Calls
from apps.agents.models.decisions import Action
from apps.core import manifests, wording
from apps.estate.errors import explaining_failures
from apps.estate.facts.proof import Proof, Sending
from apps.estate.facts.receipts import Change, Deliveries
from apps.estate.visibility import WHOLE_ESTATE, limited_to
from apps.tools.action_contract import tool_named

CHANGED = "It is no longer called for."


@dataclass(frozen=True)
class Stop:
    """The action ends in `state`: at once, or when it is overdue if the reason `may_pass`."""

    reason: str
    state: Action.State = Action.State.WITHDRAWN
    may_pass: bool = False


@dataclass(frozen=True)
class LeaveOut:
    serials: Collection[str]
    why: str  # it follows a count and a colon, as in "28 terminals: offline"


Breaches = Iterable[Stop | LeaveOut]


class Look:
    """What is read of a change, shared by the actions that are checked in one go."""

    def __init__(self) -> None:
        self.sent: Callable[[Change], Mapping[str, Sending]] = cache(sendings.of_change)
        self.let_go_at: Callable[[Change], datetime | None] = cache(blame.let_go_at)
        self.proof: Callable[[Change], Proof] = cache(self._proof)

    def _proof(self, change: Change) -> Proof:
        return Proof(change, self.sent(change), blame.soak_of(change.kind), self.let_go_at(change))


@dataclass
class Case:
    """An action, filed or not, as a condition sees it."""

    action: Action
    look: Look = field(default_factory=Look)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.action.calls)

    @cached_property
    def serials(self) -> list[str]:
        """Those that it has yet to reach, or that a call in doubt names."""
        return self.calls.current.serials if self.calls.in_doubt else self.calls.remaining(self.action)

    @cached_property
    def change(self) -> Change | None:
        if self.action.change:
            return Change.named(self.action.change)
        return tool_named(self.action.tool).change_in(self.action.params)

    @cached_property
    def set_off(self) -> Deliveries:
        return tool_named(self.action.tool).set_off_by(self.action.params)

    @property
    def proof(self) -> Proof:
        if not self.change:
            raise ValueError(f"{self.action.tool} delivers no change.")
        return self.look.proof(self.change)


@dataclass(frozen=True)
class Condition:
    name: str
    words: str  # what must hold
    check: Callable[[Case], Breaches]
    applies: Callable[[Case], bool]
    is_need: bool  # the action's own effect ends it, so a repeat of a call in doubt is not held to it
    is_optional: bool  # a person may propose in spite of it, and is then not held to it


def condition(
    *tools: str, when: Callable[[Case], object] = lambda case: True, is_need: bool = False, is_optional: bool = False
) -> Callable[[Callable[[Case], Breaches]], Condition]:
    """For these tools, or for any. The docstring says what must hold. The name is stored with actions: keep it."""

    def applies(case: Case) -> bool:
        return (not tools or case.action.tool in tools) and bool(when(case))

    return lambda check: Condition(check.__name__, check.__doc__ or "", check, applies, is_need, is_optional)


@cache
def all_conditions() -> dict[str, Condition]:
    from apps.agents.actions.common_conditions import COMMON  # they are declared with this module

    return manifests.by_name([*COMMON, *manifests.declared("agent", Condition)])


@dataclass
class Review:
    stop: Stop | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # why, by serial number
    eligible: list[str] = field(default_factory=list)


def to_carry(case: Case) -> list[str]:
    """For an action that is being filed. Raises SourceUnavailable."""
    is_a_persons = not case.action.decision_id
    with limited_to(WHOLE_ESTATE), explaining_failures():
        return [
            each.name
            for each in all_conditions().values()
            if each.applies(case) and not (is_a_persons and each.is_optional and any(_breaches(each, case)))
        ]


def carried_by(case: Case) -> list[Condition]:
    """An action that was stored with none is held to all that could apply."""
    names = case.action.conditions
    return [
        each
        for each in all_conditions().values()
        if each.applies(case) and (names is None or each.name in names or not each.is_optional)
    ]


def words_of(action: Action) -> list[str]:
    return [each.words for name, each in all_conditions().items() if name in (action.conditions or ())]


def review(case: Case) -> Review:
    """How its conditions stand now. Raises SourceUnavailable, so nothing passes on data that cannot be trusted."""
    if case.action.withdrawal:
        return Review(Stop(case.action.withdrawal))
    found = Review()
    with limited_to(WHOLE_ESTATE), explaining_failures():
        for each in carried_by(case):
            for breach in () if each.is_need and case.calls.in_doubt else _breaches(each, case):
                if isinstance(breach, LeaveOut):
                    found.left_out = dict.fromkeys(breach.serials, breach.why) | found.left_out
                elif not breach.may_pass:
                    return Review(_fit_to_show(breach, each, case.action))
                else:
                    found.stop = found.stop or _fit_to_show(breach, each, case.action)
    found.eligible = [serial for serial in case.serials if serial not in found.left_out]
    is_pointless = not found.eligible and not case.calls.done
    if found.left_out and (is_pointless or case.calls.in_doubt):  # the body of a repeat cannot be narrowed
        found.stop = Stop(f"{CHANGED} {told(found.left_out)}")
    return found


def told(left_out: Mapping[str, str]) -> str:
    by_reason = defaultdict(list)
    for serial, why in sorted(left_out.items()):
        by_reason[why].append(serial)
    return " ".join(f"{_some_of(serials)}: {why}." for why, serials in by_reason.items())


def _some_of(serials: list[str]) -> str:
    if len(serials) <= 3:
        return wording.listed(serials)
    return f"{len(serials):,} terminals ({', '.join(serials[:3])} and {len(serials) - 3:,} more)"


def _breaches(each: Condition, case: Case) -> Breaches:
    return (breach for breach in each.check(case) if isinstance(breach, Stop) or breach.serials)


def _fit_to_show(stop: Stop, broken: Condition, action: Action) -> Stop:
    """Its proposer reads the reason, which may count other merchants' terminals."""
    if action.proposed_by and action.proposed_by.mids is not None:
        return Stop(f"This does not hold: “{broken.words}”", stop.state, stop.may_pass)
    return stop
