"""What an agent has spent on models. Money is spent in real time, so this reads the wall clock."""

from datetime import date
from decimal import Decimal

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from apps.core import clock
from apps.llm.messages import Provider
from apps.llm.models import ModelCall
from apps.policy.models import BudgetRefusal, Policy


def tokens_today(agent: str) -> int:
    return int(_since(agent, _today()).aggregate(sum=Sum(F("input_tokens") + F("output_tokens"), default=0))["sum"])


def is_past_cost_limit(policy: Policy) -> bool:
    if policy.monthly_cost_limit is None:
        return False
    cents: Decimal = _since(policy.agent, _today().replace(day=1)).aggregate(sum=Sum("cost_cents", default=0))["sum"]
    return cents >= 100 * policy.monthly_cost_limit


def note_refusal(policy: Policy) -> None:
    """A request is refused before it would pass the daily budget, so the calls alone never show that as spent."""
    BudgetRefusal.objects.get_or_create(agent=policy.agent, day=_today(), daily_tokens=policy.daily_tokens)


def spent_budget(policy: Policy) -> str:
    """The budget that has run out, in words, or nothing. An agent that calls no model has none to spend."""
    if policy.provider == Provider.BUILTIN:
        return ""
    refusals = BudgetRefusal.objects.filter(agent=policy.agent, day=_today(), daily_tokens__gte=policy.daily_tokens)
    if refusals.exists() or tokens_today(policy.agent) >= policy.daily_tokens:
        return "daily token budget"
    return "monthly cost limit" if is_past_cost_limit(policy) else ""


def _today() -> date:
    return clock.local(timezone.now()).date()


def _since(agent: str, day: date) -> QuerySet[ModelCall]:
    return ModelCall.objects.filter(agent=agent, at__gte=clock.at(day))
