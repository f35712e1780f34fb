"""What a model is told. Change a prompt by adding a version, so that a stored report still names what was sent."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from django.conf import settings

from apps.core import clock
from apps.investigations.consultation.answer import Answer
from apps.investigations.consultation.exhibits import exhibit, fenced, outline
from apps.investigations.report import Report
from apps.llm.conversation import estimate_tokens
from apps.llm.messages import Brief, ToolSpec
from apps.llm.schemas import plain_schema
from apps.policy.models import Policy
from apps.queries import catalogue
from apps.queries.datasets import all_datasets

PROMPT_VERSION = "v2"
CATALOGUE_SHARE_OF_CONTEXT = 0.15


def prompt(name: str, **values: Any) -> str:
    return _template(name).substitute(values).strip()


@cache
def _template(name: str) -> Template:
    return Template(files(__package__).joinpath("prompts", PROMPT_VERSION, f"{name}.md").read_text("utf-8"))


def brief(tools: tuple[ToolSpec, ...], context_tokens: int) -> Brief:
    """Nothing here varies with the question or the time, or the provider's cache would miss."""
    schema, datasets = plain_schema(Answer), catalogue.in_brief()
    if estimate_tokens(datasets) > CATALOGUE_SHARE_OF_CONTEXT * context_tokens:
        datasets = ", ".join(all_datasets())
    system = prompt("system", datasets=datasets, schema=json.dumps(schema, separators=(",", ":")))
    return Brief(system, tools, schema)


def opening(report: Report, earlier: Sequence[Report], policy: Policy, ledger_tokens: int) -> str:
    # An earlier report's evidence ids are its own, and would be mistaken for this ledger's.
    thread = [
        each.model_dump(mode="json", include={"question", "scope", "reading", "headline"}, exclude_defaults=True)
        | {"finding": [claim.text for claim in each.finding]}
        for each in earlier
    ]
    ledger = [exhibit(entry, ledger_tokens // len(report.evidence)) for entry in report.evidence]
    return prompt(
        "opening",
        now=clock.local(report.as_of).isoformat(timespec="minutes"),
        zone=settings.TIME_ZONE,
        rounds=policy.model_rounds,
        calls=policy.model_tool_calls,
        earlier=fenced(thread),
        question=fenced(report.question),
        built_in=fenced(outline(report)),
        ledger="\n".join(ledger) or "It is empty.",
    )
