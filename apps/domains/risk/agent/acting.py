"""The risk agent says whether a flood is the rule's doing or a merchant's, and which holds to look at first.

People decide.
"""

from datetime import datetime, timedelta

from apps.agents.models.decisions import Action, Recommendation
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, Step, acts_for
from apps.core import wording
from apps.domains.risk.actions import enrich_risk_hit
from apps.domains.risk.agent.holds import MERCHANT_PATTERN, MISTUNED, Flood, Ledger
from apps.domains.risk.tools import get_risk_hit_spread
from apps.investigations.report import NOTHING_UNUSUAL
from apps.policy.budgets import spent_budget
from apps.policy.models import Agent, Mode
from apps.sensors.conditions import Kind

MOST_WAITING = 20  # for one rule, so that a flood cannot bury the other rules' holds
LEAST_TOP_UP = 5
TAKES_SHAPE_IN = timedelta(hours=1)
ASKED_AGAIN_AFTER = timedelta(hours=8)  # what was blocked, or expired unanswered


@acts_for(Agent.RISK_TRIAGE)
def plan_advice(context: TurnContext) -> Plan:
    plan, rule_id = Plan(), int(context.incident.subject_ref)
    floods = [finding for finding in context.findings if finding.condition == Kind.HIT_FLOOD]
    flood = _explain_flood(context, plan, rule_id) if floods else None
    since = min((finding.raised_at for finding in context.findings), default=context.now)
    ledger = Ledger(rule_id, since, flood)
    plan.hypothesis = plan.hypothesis or Kind.HOLDS_AGEING.value
    held = {hit.id for hit in ledger.held}
    advised, waiting = _advised(context, held, since)
    room, unadvised = MOST_WAITING - len(waiting), [each for each in ledger.ranked() if each.hit.id not in advised]
    if unadvised and room >= min(LEAST_TOP_UP, len(unadvised)):
        plan.say(f"Of the rule's {wording.count(len(held), 'hold')}, advise on the most pressing first.")
        for each in unadvised[:room]:
            params = {"hit_id": each.hit.id, "advice": each.advice, "reason": each.reason}
            plan.steps.append(Step(enrich_risk_hit.name, params, each.reason, each.confidence))
    elif unadvised:
        plan.say("More advice follows as the supervisors work through what is waiting.")
    else:
        plan.say("No other hold needs advice at present.")
    return plan


def _explain_flood(context: TurnContext, plan: Plan, rule_id: int) -> Flood | None:
    report = context.diagnose()
    plan.say(report.headline)
    plan.hypothesis = report.cause or ""
    spreads = [entry.params for entry in report.evidence if entry.tool == get_risk_hit_spread.name]
    if report.cause == MISTUNED:
        plan.escalate(f"A change to rule {rule_id} is holding many merchants' payments. Have its owner review it.")
    elif report.cause == MERCHANT_PATTERN:
        mid = report.culprit["merchant_id"]
        plan.escalate(f"The hits of rule {rule_id} come from MID {mid}. Have the risk desk look at that merchant.")
    elif context.now < context.incident.opened_at + TAKES_SHAPE_IN:
        plan.say("Wait for more hits to show whom the flood falls on.")
    elif report.cause != NOTHING_UNUSUAL:
        plan.escalate(f"Rule {rule_id} fires far more than usual, and neither a change nor one merchant explains it.")
    if report.cause in (MISTUNED, MERCHANT_PATTERN) and spreads:
        return Flood(report, get_risk_hit_spread.arguments.model_validate(spreads[0]).start)
    return None


def _advised(context: TurnContext, held: set[int], since: datetime) -> tuple[set[int], set[int]]:
    """The holds that have had their advice, from whichever incident; and those on which it still waits."""
    told = Recommendation.objects.filter(created_at__gte=min(since, context.incident.opened_at))
    statuses = list((told | Recommendation.objects.waiting()).values_list("hit_id", "status"))
    advised = {hit_id for hit_id, _ in statuses}
    waiting = {hit_id for hit_id, status in statuses if status == Recommendation.Status.WAITING}
    for action in (action for action in context.actions if action.tool == enrich_risk_hit.name):
        if action.state == Action.State.REJECTED:
            advised.add(action.params["hit_id"])
        elif not action.finished_at or _is_set_aside(action, context):
            advised.add(action.params["hit_id"])
            waiting.add(action.params["hit_id"])
    return advised, waiting & held


def _is_set_aside(action: Action, context: TurnContext) -> bool:
    """The screening cannot tell, since the words of a piece of advice change as holds are decided."""
    if action.state == Action.State.SHADOWED:
        return context.policy.mode == Mode.SHADOW or bool(spent_budget(context.policy))
    return not action.executed_at and context.now - action.created_at < ASKED_AGAIN_AFTER
