"""A fresh investigation of an incident that an action did not help."""

from datetime import timedelta

from apps.agents.actions.targets import standing
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.reports import investigate
from apps.agents.incidents.timeline import add_event
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import EventKind, IncidentReport
from apps.agents.models.outcomes import Review
from apps.core import clock
from apps.policy.models import Agent, Policy

LAPSES_AFTER = timedelta(days=1)
SHARE_OF_BUDGET = 0.5  # the rest is kept for new incidents


def open_review(key: str, action: Action, reason: str) -> None:
    Review.objects.get_or_create(
        {"agent": action.agent, "action": action, "reason": reason, "opened_at": clock.now()}, key=key
    )


def start_waiting_reviews() -> None:
    waiting = Review.objects.filter(is_waiting__in=[True])
    for number in waiting.order_by("pk").values_list("pk", flat=True):
        with one_at_a_time():
            if (review := waiting.filter(pk=number).first()) and not _settle(review):
                return


def _settle(review: Review) -> bool:
    """False if it, and so every later one, must wait for tomorrow's budget."""
    if review.action.incident:
        incident = standing(review.action.incident)
        if clock.now() - review.opened_at > LAPSES_AFTER:
            text = f"{review.action.ref} was not reviewed: the daily budget of investigations was spent."
            add_event(incident, EventKind.INVESTIGATION, text, agent=Agent.ORCHESTRATOR)
        elif _has_budget():
            review.investigation = investigate(incident)
        else:
            return False
    review.is_waiting = False
    review.save()
    return True


def _has_budget() -> bool:
    budget = Policy.of(Agent.ORCHESTRATOR).daily_questions
    today = IncidentReport.objects.filter(unprompted=True, at__gte=clock.at(clock.today()))
    reviews = Review.objects.filter(investigation__in=today.values("investigation"))
    return today.count() < budget and reviews.count() < SHARE_OF_BUDGET * budget
