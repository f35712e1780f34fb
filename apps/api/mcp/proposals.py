"""Action tools over MCP. A call files a proposal, and does nothing else."""

from collections.abc import Mapping
from typing import Any

from mcp import types
from pydantic import BaseModel, Field

from apps.accounts.models import User
from apps.agents.actions.proposing import propose
from apps.tools.action_contract import ActionTool, all_action_tools

FILES_A_PROPOSAL = types.ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


class Filed(BaseModel):
    ref: str
    state: str = Field(description="awaiting_approval, unless the gate has blocked it or it was filed before")
    summary: str
    tier: str
    device_count: int
    reasons: list[str]


def offered(server: str) -> dict[str, ActionTool[Any]]:
    return {
        name: tool for name, tool in all_action_tools().items() if tool.server == server and not tool.needs_incident
    }


def listing(server: str) -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            description=f"Files a proposal for a supervisor to approve; nothing runs until then. {tool.description}",
            input_schema=tool.arguments.model_json_schema(),
            output_schema=Filed.model_json_schema(),
            annotations=FILES_A_PROPOSAL,
        )
        for tool in offered(server).values()
    ]


def file_proposal(user: User, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    action = propose(user, tool, arguments, over_mcp=True)
    return Filed.model_validate(action, from_attributes=True).model_dump() | {"reasons": action.reasons_for(user)}
