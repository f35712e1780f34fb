"""The calls that an action makes: one, or one for each step. A call that may have arrived keeps its key and body."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from apps.agents.models.decisions import Action
from apps.tools.action_contract import Scalar
from apps.tools.gateway.client import Result

PUSH_TOOLS = ("trigger_config_push", "push_config_to_cohort")


class Call(BaseModel):
    key: str
    body: dict[str, Any]
    attempts: int = 0
    unanswered: int = 0  # attempts that may have taken effect; each counts from before it is sent
    sent_at: datetime | None = None
    answered_at: datetime | None = None
    result: Result | None = None
    detail: str = ""
    previous: Scalar = None
    by: str = ""  # the username of whoever carries it out by hand
    set_off: dict[str, list[str]] = {}  # what it has the TMS send: the terminals, by the change's key

    @property
    def serials(self) -> list[str]:
        return serials_in(self.body)


class Calls:
    def __init__(self, stored: list[dict[str, Any]]) -> None:
        """An earlier release stored calls ahead of time. Those are planned afresh."""
        self.all = [call for call in map(Call.model_validate, stored) if call.attempts or call.result]

    def plan(self, action: Action, body: dict[str, Any]) -> None:
        """Only when nothing is in doubt, so a call that is replaced never arrived."""
        if self.all and self.all[-1].result is Result.UNREACHED and not action.offered_at:
            self.all[-1].body = body
        else:
            self.all.append(Call(key=f"{action.idempotency_key}-{len(self.all) + 1}", body=body))

    @property
    def current(self) -> Call:
        return self.all[-1]

    @property
    def done(self) -> list[Call]:
        return [call for call in self.all if call.result is Result.DONE]

    @property
    def sent(self) -> list[Call]:
        """Those that took effect, or may have."""
        return [call for call in self.all if call.result is Result.DONE or call.unanswered]

    @property
    def reached(self) -> set[str]:
        return {serial for call in self.sent for serial in call.serials}

    @property
    def in_doubt(self) -> bool:
        return any(call.unanswered for call in self.all)

    def remaining(self, action: Action) -> list[str]:
        reached = self.reached
        return [serial for serial in serials_in(action.params) if serial not in reached]

    def stored(self) -> list[dict[str, Any]]:
        return [call.model_dump(mode="json") for call in self.all]


def serials_in(params: Mapping[str, Any]) -> list[str]:
    return [params["serial_number"]] if "serial_number" in params else list(params.get("serial_numbers", []))


def narrowed(params: Mapping[str, Any], serials: list[str]) -> dict[str, Any]:
    return {**params, "serial_numbers": serials} if "serial_numbers" in params else dict(params)


def purpose_of(tool: str, params: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """Two actions with one purpose do the same to a terminal."""
    rest = {name: value for name, value in params.items() if name not in ("serial_number", "serial_numbers", "reason")}
    return PUSH_TOOLS[0] if tool in PUSH_TOOLS else tool, rest
