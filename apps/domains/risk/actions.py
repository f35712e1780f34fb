from typing import Literal

from pydantic import Field

from apps.estate.facts.shapes import Arguments, RowId
from apps.estate.models import RiskHit
from apps.tools.action_contract import ActionRefused, Radius, RateLimit, Targets, action_tool, subject


class HitAdvice(Arguments):
    hit_id: RowId
    advice: Literal["likely_genuine", "likely_fraud", "needs_review"]
    reason: str = Field(min_length=1, max_length=1000)


@action_tool("risk", "T1", "A5", radius=Radius.PORTAL, rate_limit=RateLimit(2000))
def enrich_risk_hit(args: HitAdvice) -> Targets:
    """Put a recommendation about a held payment in the supervisors' queue. The hold itself is never touched."""
    found = RiskHit.objects.filter(pk=args.hit_id).values_list("rule_id", "decided_at").first()
    if found is None:
        raise ActionRefused(f"There is no risk hit {args.hit_id}.")
    rule_id, decided_at = found
    if decided_at:
        raise ActionRefused(f"Risk hit {args.hit_id} is decided already.")
    summary = f"Tell the supervisors that risk hit {args.hit_id} is marked {args.advice}."
    return Targets(summary=summary, subjects=[subject("risk_rule", rule_id)])
