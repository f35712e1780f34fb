from apps.agents.actions.proposing import propose
from apps.agents.models import Recommendation
from apps.estate import models as tables
from tests.support.actions import make_decision, make_incident, set_mode, settle


def recommend(estate, reason="Its amount is usual for this shop."):
    """A5's advice on a new risk hit, waiting in the supervisors' queue."""
    set_mode("A5", "auto_low_risk")
    hit = estate.add(tables.RiskHit, rule_id=7, status="Hold")
    incident = make_incident(agent="A5", domain="risk", subject_type="risk_rule", subject_ref="7", summary="A flood.")
    advice = {"hit_id": hit["id"], "advice": "likely_genuine", "reason": reason}
    return Recommendation.objects.get(action=settle(propose(make_decision(incident), "enrich_risk_hit", advice)))
