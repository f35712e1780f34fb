"""What a model is told in a turn. Change a prompt by adding a version, so that a decision still names what was sent."""

import json
from dataclasses import asdict
from importlib.resources import files
from string import Template
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from apps.agents.turns.deliberation import Deliberation
from apps.core import clock
from apps.core.redaction import redact
from apps.estate.identity import known_identifiers
from apps.investigations.consultation.exhibits import exhibit, fenced, outline
from apps.llm.messages import Brief
from apps.llm.schemas import plain_schema
from apps.tools.boundary import IDENTIFIER_FIELDS

PROMPT_VERSION = "turn-v2"
MOST_ADDED = 5
MOST_SHOWN = 25  # terminals, or earlier actions
LEDGER_TOKENS = 12_000


class Addition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str = Field(max_length=64)
    arguments: str = Field(max_length=20_000, description="One JSON object, written as a string.")
    why: str


class Advice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reasoning: str = Field(description="Up to 500 characters.")
    confidence: float = Field(ge=0, le=1)
    keep: list[str] = Field(max_length=200, description="The ids of the plan's steps to take, in order, such as S1.")
    add: list[Addition] = Field(max_length=MOST_ADDED)
    escalate: bool = Field(description="Whether a person should look at the incident now.")


def prompt(name: str, **values: Any) -> str:
    path = files(__package__).joinpath("prompts", PROMPT_VERSION.removeprefix("turn-"), f"{name}.md")
    return Template(path.read_text("utf-8")).substitute(values).strip()


def brief(thought: Deliberation) -> Brief:
    """The tools are described and never offered: a model answers with proposals, and calls nothing."""
    schema = plain_schema(Advice)
    tools = [
        json.dumps({"name": name, "tier": tool.tier, "does": tool.description, "takes": plain_schema(tool.arguments)})
        for name, tool in thought.screening.tools.items()
    ]
    agent = thought.context.incident.get_agent_display()
    return Brief(prompt("system", agent=agent, tools="\n".join(tools), schema=json.dumps(schema)), (), schema)


def circumstances(thought: Deliberation) -> dict[str, Any]:
    context, plan, incident = thought.context, thought.plan, thought.context.incident
    steps = [
        {"id": f"S{number}", "tool": step.tool, "arguments": _shortened(step.params), "why": step.why}
        | {"terminals": len(step.serial_numbers)}
        for number, step in enumerate(thought.steps, 1)
    ]
    shown = {
        "incident": {
            **{name: getattr(incident, name) for name in ("ref", "summary", "severity", "fingerprint", "subject_ref")},
            "terminals": len(context.serial_numbers),
            "serial_numbers": context.serial_numbers[:MOST_SHOWN],
            "earlier_actions": [{"did": each.summary, "state": each.state} for each in context.actions[-MOST_SHOWN:]],
        },
        "plan": {"reasoning": plan.reasoning, "evidence": plan.evidence, "steps": steps, "learned": context.parameters},
        "playbooks": [playbook.content() for playbook in thought.playbooks],
        "precedents": [asdict(precedent) for precedent in context.precedents],
        "diagnosis": outline(thought.diagnosis) if thought.diagnosis else {},
    }
    return dict(redact(shown, known_identifiers, IDENTIFIER_FIELDS))


def opening(thought: Deliberation, shown: dict[str, Any], room: int) -> str:
    entries = thought.diagnosis.evidence if thought.diagnosis else []
    ledger = [exhibit(entry, min(LEDGER_TOKENS, room // 3) // len(entries)) for entry in entries]
    return prompt(
        "opening",
        now=clock.local(thought.context.now).isoformat(timespec="minutes"),
        ledger="\n".join(ledger) or "There is none.",
        **{name: fenced(data) for name, data in shown.items()},
    )


def _shortened(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value[:MOST_SHOWN] if isinstance(value, list) else value for name, value in params.items()}
