"""Whether advice on a hold agreed with what a person then decided."""

from apps.agents.outcomes.verifying import Check, Effect, verifies
from apps.estate.facts.risk import CONFIRMED, RELEASED, hit_by_id

ADVICE_FOR = {RELEASED: "likely_genuine", CONFIRMED: "likely_fraud"}


@verifies("enrich_risk_hit")
def verify_advice(check: Check) -> Effect:
    status = hit.status if (hit := hit_by_id(check.params["hit_id"])) else ""
    if check.params["advice"] not in ADVICE_FOR.values():
        return Effect.nothing("It advised neither way.")
    if status not in ADVICE_FOR:
        return Effect.nothing("The hold is not decided, so the advice cannot be judged.")
    agrees = ADVICE_FOR[status] == check.params["advice"]
    return Effect.of(agrees, 1, f"The hit was {status.lower()}, {'as' if agrees else 'not as'} advised.", is_over=True)
