"""The gateway's contract, derived from the action tools."""

import json
from typing import Any

from apps.tools.action_contract import ActionTool, all_action_tools
from apps.tools.gateway.contract import KEY_HEADER, REFUSALS, Done, Refusal
from apps.tools.gateway.effects import BUILD_FIRST, effect_of

RULES = (
    "Tillwatch calls these on the TMS. Store each Idempotency-Key with its answer, in the transaction that does the "
    "work, for a day at least. Answer a repeat with the stored answer and do nothing; answer 503 while the first is "
    "still under way. A listed refusal promises that nothing was done. After any other status, or none, Tillwatch may "
    "call again with the same key and body. `x-effect` says what a tool must change in the tables. What you do not "
    f"offer becomes a task for a person. Build these first: {', '.join(BUILD_FIRST)}."
)


def as_json() -> str:
    return json.dumps(_document(), indent=1)


def _document() -> dict[str, Any]:
    key = {"name": KEY_HEADER, "in": "header", "required": True, "schema": {"type": "string", "maxLength": 64}}
    answers = {"Done": _answer("It was done, or queued in the TMS.", "Done")}
    answers |= {f"Refused{status}": _answer(meaning, "Refusal") for status, meaning in REFUSALS.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tillwatch action gateway", "version": "1", "description": RULES},
        "security": [{"token": []}],
        "paths": {
            f"/{name}": {"post": _operation(tool)} for name, tool in all_action_tools().items() if not tool.is_local
        },
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {"Key": key},
            "responses": answers,
            "schemas": {"Done": Done.model_json_schema(), "Refusal": Refusal.model_json_schema()},
        },
    }


def _operation(tool: ActionTool[Any]) -> dict[str, Any]:
    former = tool.inverse.former if tool.inverse else ""
    return {
        "operationId": tool.name,
        "description": tool.description + (f" Answer with the former `{former}` in `previous`." if former else ""),
        "x-tier": tool.tier,
        "x-effect": effect_of(tool.name),
        "parameters": [_ref("parameters", "Key")],
        "requestBody": {"required": True, "content": _json(tool.arguments.model_json_schema())},
        "responses": {"200": _ref("responses", "Done")}
        | {str(status): _ref("responses", f"Refused{status}") for status in REFUSALS},
    }


def _answer(description: str, schema: str) -> dict[str, Any]:
    return {"description": description, "content": _json(_ref("schemas", schema))}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}


def _ref(section: str, name: str) -> dict[str, str]:
    return {"$ref": f"#/components/{section}/{name}"}
