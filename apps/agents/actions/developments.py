"""What has changed since an action was proposed, for whoever is to approve it."""

from apps.agents.actions import conditions
from apps.agents.actions.conditions import Case, Look
from apps.agents.actions.targets import standing
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import EventKind
from apps.core import wording
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.tools.action_contract import ActionRefused

NEWS = (EventKind.SPLIT, EventKind.MERGED, EventKind.GREW, EventKind.ESCALATED, EventKind.OUTCOME)
MOST_EVENTS = 3


def in_the_estate(action: Action, look: Look) -> list[str]:
    try:
        found = conditions.review(Case(action, look))
    except (SourceUnavailable, ActionRefused) as failure:
        return [f"Its conditions cannot be checked now, and it will not run until they can. {failure}"]
    if found.stop:
        return [found.stop.reason]
    return [f"It would now leave out {conditions.told(found.left_out)}"] if found.left_out else []


def in_its_incident(action: Action) -> list[str]:
    if not action.incident:
        return []
    incident, news = standing(action.incident), []
    decision = incident.decisions.filter(created_at__gt=action.created_at).order_by("pk").last()
    if decision and decision.hypothesis and action.decision and decision.hypothesis != action.decision.hypothesis:
        news.append(f"The agent has changed its diagnosis, in {decision.ref}: {decision.reasoning}")
    events = incident.events.filter(at__gt=action.created_at, kind__in=NEWS).order_by("-pk")[:MOST_EVENTS]
    return news + [f"At {wording.hour(event.at)}: {event.text}" for event in reversed(events)]


def pace_of(action: Action, look: Look) -> str:
    """Whether it will go in steps, if it is approved now."""
    case = Case(action, look)
    try:
        with explaining_failures():
            if not (case.change and case.serials) or (first := len(case.proof.next_step(case.serials))) == len(
                case.serials
            ):
                return ""
    except (SourceUnavailable, ActionRefused):
        return ""
    soak = wording.duration(case.proof.soak)
    start = f"It goes to {wording.count(first, 'terminal')} first" if first else "It goes after earlier steps"
    return f"{start}, and further only as terminals run {case.change} for {soak} and stay online."
