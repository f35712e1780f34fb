"""The calls that an action makes: one, or a canary and then the rest. Each keeps its key and body for good."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from apps.agents.models.decisions import Action
from apps.tools.action_contract import Scalar, tool_named
from apps.tools.gateway.client import Result


class Call(BaseModel):
    key: str
    body: dict[str, Any]
    attempts: int = 0
    unanswered: int = 0  # attempts that may have taken effect; each counts from before it is sent
    sent_at: datetime | None = None
    result: Result | None = None
    detail: str = ""
    previous: Scalar = None


class Calls:
    def __init__(self, stored: list[dict[str, Any]]) -> None:
        self.all = [Call.model_validate(each) for each in stored]

    def plan(self, action: Action) -> None:
        """Reads the estate, to choose a canary."""
        tool = tool_named(action.tool)
        parts = tool.canary.split(tool.parse(action.params)) if tool.canary else ()
        bodies = [part.model_dump(mode="json") for part in parts if part] or [action.params]
        self.all = [Call(key=f"{action.idempotency_key}-{n}", body=body) for n, body in enumerate(bodies, 1)]

    @property
    def done(self) -> list[Call]:
        return [call for call in self.all if call.result is Result.DONE]

    @property
    def waiting(self) -> list[Call]:
        return [call for call in self.all if call.result is not Result.DONE]

    @property
    def in_doubt(self) -> bool:
        return any(call.unanswered for call in self.all)

    def stored(self) -> list[dict[str, Any]]:
        return [call.model_dump(mode="json") for call in self.all]


def serials_in(params: dict[str, Any]) -> list[str]:
    return [params["serial_number"]] if "serial_number" in params else list(params.get("serial_numbers", []))
