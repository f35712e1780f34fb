"""Which tools a model is offered. Each is sent with every request, so none is offered that another makes needless."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from apps.estate.facts.shapes import Arguments
from apps.investigations.consultation.grounds import Grounds
from apps.investigations.scope.kinds import all_kinds
from apps.llm.conversation import estimate_tokens
from apps.llm.messages import ToolSpec
from apps.llm.schemas import plain_schema
from apps.tools.contract import ReadTool

TOOLS_SHARE_OF_CONTEXT = 0.3
MOST_TOOLS = 128  # OpenAI's limit

# These stay in the ledger, the REST API and MCP. A query gives the same rows or counts:
QUERIED = frozenset({
    "find_terminals", "get_fleet_snapshot", "get_terminal_status_history", "get_status_items", "get_outage_curve",
    "get_outage_impact", "get_group_rule_changes", "get_config_drift", "get_config_versions", "get_push_history",
    "get_push_backlog", "get_push_outcome_stats", "get_template_delivery", "get_device_upgrade_history",
    "get_package_rollouts", "get_rollout_status", "get_oban_failures", "get_job_queue_stats", "get_settlement_jobs",
    "get_latest_payments", "get_payouts", "get_money_owed", "get_recon_exceptions", "get_exception_clusters",
    "get_sla_checkpoint_history", "get_kyc_status", "get_merchant_mdr_profile", "get_risk_hits", "get_risk_hit_spread",
    "get_risk_rule_changes", "get_agent_actions",
})  # fmt: skip
# And these are steps of a topic's tests, which `investigate` runs whole:
INVESTIGATED = frozenset({
    "compare_free_storage", "compare_outage_with_changes", "compare_push_checksums", "segment_outage",
    "segment_push_failures", "segment_rollout_failures", "get_push_norm", "get_rollout_norm", "get_exception_volume",
    "get_fee_differences", "get_merchant_risk_profile", "get_merchant_settlement_summary", "get_settlement_timeline",
    "find_payout", "find_similar_reports", "trace_transaction", "get_outcome_stats", "get_qr_payment_stats",
    "get_risk_rule_stats", "get_cohort_changes",
})  # fmt: skip


def worth_offering(tools: Iterable[ReadTool[Any, Any]]) -> list[ReadTool[Any, Any]]:
    return [tool for tool in tools if tool.name not in QUERIED | INVESTIGATED]


def fitting(
    own: Mapping[str, tuple[str, type[Arguments]]],
    reads: list[ReadTool[Any, Any]],
    used: Collection[str],
    grounds: Grounds,
    context_tokens: int,
) -> tuple[ToolSpec, ...]:
    """All of `own`. Then, in a small context, the reads that were used or that the question hints at."""
    servers = {tool.server for tool in reads if tool.name in used}
    ranked = sorted(
        reads,
        key=lambda tool: (not (tool.name in used or grounds.shares_a_word_with(tool.name)), tool.server not in servers),
    )
    specs = [_spec(name, *described) for name, described in own.items()]
    specs += [_spec(tool.name, tool.description, tool.arguments) for tool in ranked]
    tokens, chosen = TOOLS_SHARE_OF_CONTEXT * context_tokens, []
    for spec in specs[:MOST_TOOLS]:
        tokens -= estimate_tokens(json.dumps(vars(spec)))
        if tokens >= 0 or spec.name in own:
            chosen.append(spec)
    return tuple(sorted(chosen, key=lambda spec: spec.name))


def _spec(name: str, description: str, arguments: type[Arguments]) -> ToolSpec:
    """Not redacted: the words are Tillwatch's own, or an outside server's, which were redacted as they were fetched."""
    schema = plain_schema(arguments, is_strict=False)
    if name == "investigate":
        kinds = "; ".join(f"{kind.name}: {kind.label}" for kind in all_kinds().values())
        schema["properties"]["kind"] |= {"description": kinds}
    return ToolSpec(name, " ".join(description.split()), schema)
