"""The TMS's side of the action gateway, apart from HTTP."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from apps.simulator.live.actions import HANDLERS
from apps.simulator.live.parts import Parts
from apps.simulator.live.run import TmsRefused
from apps.tools import action_contract
from apps.tools.gateway.contract import Done, Refusal

LONGEST_KEY = 64

Reply = tuple[int, dict[str, Any]]


class Mishap(Enum):
    BUSY = auto()  # 503, with nothing done
    REPLY_LOST = auto()  # done, but the caller gets a 502


@dataclass(frozen=True)
class Effect:
    at: int
    tool: str
    params: dict[str, Any]
    key: str


class Gateway:
    """`mishaps` befall the next calls in turn. After them, `mishap_rate` of calls meet one by chance."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.effects: list[Effect] = []
        self.calls = 0
        self.mishaps: deque[Mishap] = deque()
        self.mishap_rate = 0.0
        self._answered: dict[str, tuple[str, Mapping[str, Any], Reply]] = {}

    def handle(self, tool: str, body: Mapping[str, Any], key: str) -> Reply:
        self.calls += 1
        mishap = self._mishap()
        if mishap is Mishap.BUSY:
            return refusal(503, "The TMS is busy.")
        if not 0 < len(key) <= LONGEST_KEY:
            return refusal(400, f"An Idempotency-Key of up to {LONGEST_KEY} characters is needed.")
        if key not in self._answered:
            self._answered[key] = (tool, dict(body), self._act(tool, body, key))
        first_tool, first_body, reply = self._answered[key]
        if (first_tool, first_body) != (tool, body):
            return refusal(422, "That key was used for another request.")
        return refusal(502, "The TMS's answer was lost.") if mishap else reply

    def _mishap(self) -> Mishap | None:
        if self.mishaps:
            return self.mishaps.popleft()
        luck = self.parts.run.luck("gateway", self.calls)
        return luck.choice(list(Mishap)) if luck.random() < self.mishap_rate else None

    def _act(self, tool: str, body: Mapping[str, Any], key: str) -> Reply:
        if tool not in HANDLERS:
            return refusal(404, "There is no such tool.")
        try:
            previous = HANDLERS[tool](self.parts, action_contract.tool_named(tool).parse(body))
        except action_contract.ActionRefused as error:
            return refusal(422, str(error))
        except TmsRefused as error:
            return refusal(error.status, str(error))
        self.effects.append(Effect(self.parts.run.now, tool, dict(body), key))
        return 200, Done(detail="The simulated TMS has accepted it.", previous=previous).model_dump()


def refusal(status: int, detail: str) -> Reply:
    return status, Refusal(detail=detail).model_dump()
