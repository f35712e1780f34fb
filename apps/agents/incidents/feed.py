"""Lists of incidents, as people look for them."""

from django.db.models import Case, Q, When

from apps.accounts.models import User
from apps.agents.models.incidents import ACTIVE, Finding, Incident, IncidentQuerySet, IncidentStatus, Severity

UNRESOLVED, ALL = "unresolved", "all"
STATUSES = {
    UNRESOLVED: ACTIVE,
    IncidentStatus.OPEN: [IncidentStatus.OPEN],
    IncidentStatus.RESOLVED: [IncidentStatus.RESOLVED],
}


def feed(
    user: User, *, status: str = UNRESOLVED, severity: str = "", agent: str = "", mine: bool = False, text: str = ""
) -> IncidentQuerySet:
    """Newest first, but the gravest first among unresolved ones. A merged incident shows only in what it joined."""
    found = Incident.objects.visible_to(user).prefetch_related("assignee")
    found = found.exclude(status=IncidentStatus.MERGED) if status == ALL else found.filter(status__in=STATUSES[status])
    wanted = {"severity": severity, "agent": agent, "assignee": user if mine else None}
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    if text:
        found = found.filter(_mentioning(text))
    if status in (ALL, IncidentStatus.RESOLVED):
        return found.order_by("-pk")
    gravity = Case(*(When(severity=name, then=Severity.rank(name)) for name in Severity.values))
    return found.order_by(gravity.desc(), "-pk")


def _mentioning(text: str) -> Q:
    """Its words, its own ref, or the subject of any of its findings."""
    match = Q(summary__icontains=text) | Q(pk__in=Finding.objects.filter(subject_ref=text).values("incident"))
    try:
        named = Incident.objects.by_ref(text)
    except Incident.DoesNotExist:
        return match
    return match | Q(pk=named.pk)
