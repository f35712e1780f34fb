from typing import Literal

from pydantic import Field

from apps.estate.facts.risk import HOLD, hit_by_id
from apps.estate.facts.shapes import Arguments, RowId
from apps.tools.action_contract import ActionRefused, Radius, RateLimit, Targets, action_tool, subject


class HitAdvice(Arguments):
    hit_id: RowId
    advice: Literal["likely_genuine", "likely_fraud", "needs_review"]
    reason: str = Field(min_length=1, max_length=1000)


@action_tool("risk", "T1", "A5", radius=Radius.PORTAL, rate_limit=RateLimit(2000))
def enrich_risk_hit(args: HitAdvice) -> Targets:
    """Put a recommendation about a held payment in the supervisors' queue. The hold itself is never touched."""
    if not (hit := hit_by_id(args.hit_id)):
        raise ActionRefused(f"There is no risk hit {args.hit_id}.")
    if hit.status != HOLD:
        raise ActionRefused(f"Risk hit {args.hit_id} is decided already.")
    summary = f"Tell the supervisors that risk hit {args.hit_id} is marked {args.advice}."
    return Targets(summary=summary, subjects=[subject("risk_rule", hit.rule_id)])
