"""Trying a gateway against its contract. Without a test terminal, every request is one that it must refuse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from apps.estate.facts.config.drift import get_config_drift
from apps.estate.facts.fleet.terminals import OneTerminal
from apps.tools.action_contract import ActionTool, all_action_tools
from apps.tools.gateway import client
from apps.tools.gateway.contract import NO_SUCH_TOOL, REFUSALS

MALFORMED = (400, 422)
NO_VALUE = {"not": "a value"}
LOG_SESSION, COMMAND, PUSH = "start_remote_log_session", "send_device_command", "trigger_config_push"
NEEDS_A_TERMINAL = "It needs --terminal and --touch."


@dataclass(frozen=True)
class CheckResult:
    name: str
    result: Literal["passed", "failed", "not tried", "offered", "not offered"]
    detail: str


def check(serial: str | None) -> list[CheckResult]:
    """Raises client.Unreachable. `serial` is the one terminal that may be touched."""
    wrong, _ = _post(PUSH, _malformed(all_action_tools()[PUSH]), token=f"wrong-{uuid4()}")
    unknown, _ = _post("no_such_tool", {})
    if unknown == 401:
        return [CheckResult("token", "failed", "It refuses TMS_ACTIONS_TOKEN, so nothing else can be tried.")]
    tools = [_offer_of(tool) for tool in all_action_tools().values() if not tool.is_local]
    offered = {each.name for each in tools if each.result == "offered"}
    return [
        _expecting("token", "A wrong token", wrong, 401),
        _expecting("unknown tools", "A tool that does not exist", unknown, *NO_SUCH_TOOL),
        *_repeats(serial, offered),
        _keys(serial, offered),
        *tools,
    ]


def _post(tool: str, body: Mapping[str, Any], key: str = "", token: str | None = None) -> tuple[int, bytes]:
    return client.exchange(tool, body, key or f"check-{uuid4()}", token)


def _expecting(name: str, what: str, status: int, *wanted: int) -> CheckResult:
    if status in wanted:
        return CheckResult(name, "passed", f"{what} got {status}.")
    return CheckResult(name, "failed", f"{what} got {status}, and must get {' or '.join(map(str, wanted))}.")


def _malformed(tool: ActionTool[Any]) -> dict[str, Any]:
    return dict.fromkeys(tool.arguments.model_fields, NO_VALUE)


def _offer_of(tool: ActionTool[Any]) -> CheckResult:
    if not any(field.is_required() for field in tool.arguments.model_fields.values()):
        return CheckResult(tool.name, "not tried", "It needs no argument, so any call might run it.")
    status, _ = _post(tool.name, _malformed(tool))
    if status in MALFORMED:
        return CheckResult(tool.name, "offered", "")
    if status in (*NO_SUCH_TOOL, 403):
        return CheckResult(tool.name, "not offered", "It is forbidden, so it will fail." if status == 403 else "")
    return _expecting(tool.name, "A malformed request", status, *MALFORMED)


def _repeats(serial: str | None, offered: set[str]) -> Iterator[CheckResult]:
    """With the gentlest tool that it offers."""
    pairs: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        LOG_SESSION: ({"minutes": 1}, {"minutes": 2}),
        COMMAND: ({"command": "sync_clock"}, {"command": "reconnect"}),
    }
    if not (serial and (tool := next((name for name in pairs if name in offered), None))):
        why = f"It offers neither {LOG_SESSION} nor {COMMAND}." if serial else NEEDS_A_TERMINAL
        yield from (CheckResult(name, "not tried", why) for name in ("repeats", "a key with another body"))
        return
    key, (body, other) = f"check-{uuid4()}", ({"serial_number": serial} | each for each in pairs[tool])
    first, again = (client.understood(*_post(tool, body, key)) for _ in range(2))
    if first.result is not client.Result.DONE:
        yield CheckResult("repeats", "failed", f"{tool} was not done. {first.detail}")
    elif again != first:
        yield CheckResult("repeats", "failed", f"A repeat must get the stored answer, and got another. {again.detail}")
    else:
        yield CheckResult("repeats", "passed", f"A repeat of {tool} got the same answer.")
    yield _expecting("a key with another body", "A used key with another body", _post(tool, other, key)[0], 422)


def _keys(serial: str | None, offered: set[str]) -> CheckResult:
    """Only with the keys that the terminal has already, so that a gateway which fails changes none."""
    name = "refusal of keys"
    if not serial or PUSH not in offered:
        return CheckResult(name, "not tried", f"It does not offer {PUSH}." if serial else NEEDS_A_TERMINAL)
    targets = get_config_drift(OneTerminal(serial_number=serial)).targets
    keys = next((each.template for each in targets if each.template.config_type == "keys_config" and each.is_met), None)
    if not keys:
        return CheckResult(name, "not tried", f"{serial} does not report the version of an active keys template.")
    status, _ = _post(PUSH, {"serial_number": serial, "template_id": keys.template_id})
    return _expecting(name, "A push of keys", status, *sorted(REFUSALS.keys() - {401, *NO_SUCH_TOOL}))
