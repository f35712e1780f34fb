"""Digests that change when a live page would. They cover only what the user may see."""

from django.db.models import Max

from apps.accounts.models import User
from apps.agents.audit import head
from apps.agents.models import Action, Incident, Recommendation
from apps.agents.models.incidents import IncidentEvent, digest
from apps.policy.switches import thrown


def of_work(user: User) -> str:
    """New rows count beside the time of the last change, since a simulated clock may stand still."""
    incidents = Incident.objects.visible_to(user)
    events = IncidentEvent.objects.all()
    if user.mids is not None:
        events = events.filter(incident__in=incidents, for_merchant=True)
    return digest(
        str(incidents.aggregate(at=Max("updated_at"))["at"]),
        incidents.aggregate(last=Max("pk")),
        events.aggregate(last=Max("pk")),
        Recommendation.objects.visible_to(user).waiting().count(),
        _actions(user),
        sorted(thrown()),
    )


def of_incident(ref: str, user: User) -> str:
    """Raises DoesNotExist."""
    incident = Incident.objects.visible_to(user).by_ref(ref)
    return digest(
        [str(incident.updated_at), incident.status, incident.summary, incident.open_count],
        incident.timeline(user).aggregate(last=Max("pk")),
        incident.reports(user).values_list("pk", "status").first(),
        _actions(user),
        sorted(thrown()),
    )


def _actions(user: User) -> object:
    """Every change to an action is an entry in the audit chain."""
    if user.mids is None:
        return head.current()
    own = Action.objects.visible_to(user)
    return [own.aggregate(last=Max("pk")), list(own.unfinished().order_by("pk").values_list("pk", "state"))]
