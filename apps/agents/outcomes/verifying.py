"""How each tool's effect is read from the estate. The gateway's answer only says which calls to look into."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from apps.agents.actions.calls import Calls, serials_in
from apps.agents.models.decisions import Action
from apps.agents.models.outcomes import Label
from apps.core import manifests
from apps.tools.action_contract import CLOCKS_DIFFER_BY


@dataclass(frozen=True)
class Check:
    action: Action
    now: datetime

    @property
    def params(self) -> dict[str, Any]:
        return dict(self.action.params)

    @property
    def acted_at(self) -> datetime:
        return self.action.executed_at or self.action.created_at

    @property
    def since(self) -> datetime:
        """The earliest that the TMS can have stamped a row which the action made."""
        return self.acted_at - CLOCKS_DIFFER_BY

    @property
    def ended_at(self) -> datetime:
        return self.action.finished_at or self.now

    @cached_property
    def reached(self) -> dict[str, datetime]:
        """When each terminal was sent to, or may have been: not those that were left out."""
        sent = Calls(self.action.calls).sent
        named = {serial: call.sent_at or self.acted_at for call in sent for serial in serials_in(call.body)}
        return named or dict.fromkeys(self.action.serial_numbers, self.acted_at)


@dataclass(frozen=True)
class Effect:
    """Short of success, a label is conclusive from 15 minutes on."""

    label: Label
    detail: str
    share: float | None = None
    is_over: bool = False  # conclusive at once: a refusal, say
    is_slow: bool = False  # not conclusive before 2 hours
    is_relapse: bool = False  # it overrules an earlier `resolved`, which otherwise stands unless things worsen

    @classmethod
    def of(cls, worked: int, among: int, detail: str, **pace: bool) -> "Effect":
        label = Label.NO_EFFECT if not worked else Label.RESOLVED if worked >= among else Label.PARTIAL
        return cls(label, detail, worked / among if among else 0, **pace)

    @classmethod
    def nothing(cls, why: str) -> "Effect":
        return cls(Label.UNVERIFIABLE, why)


@dataclass(frozen=True)
class Verifier:
    """If it raises SourceUnavailable, the label waits."""

    tools: tuple[str, ...]
    read: Callable[[Check], Effect]

    def __call__(self, check: Check) -> Effect:
        return self.read(check)


@dataclass(frozen=True)
class Unverifiable:
    name: str  # the tool's
    why: str


def verifies(*tools: str) -> Callable[[Callable[[Check], Effect]], Verifier]:
    return lambda read: Verifier(tools, read)


@cache
def verifier_of(tool: str) -> Verifier | None:
    return next((each for each in manifests.declared("verifiers", Verifier) if tool in each.tools), None)


@cache
def why_unverifiable(tool: str) -> str | None:
    return next((each.why for each in manifests.declared("verifiers", Unverifiable) if each.name == tool), None)
