"""Lists of incidents, as people look for them."""

from django.db.models import Case, ExpressionWrapper, FloatField, Q, When
from django.db.models.functions import Coalesce

from apps.accounts.models import User
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import ACTIVE, Finding, Incident, IncidentQuerySet, IncidentStatus, Severity

UNRESOLVED, ALL = "unresolved", "all"
STATUSES = {
    UNRESOLVED: ACTIVE,
    IncidentStatus.OPEN: [IncidentStatus.OPEN],
    IncidentStatus.RESOLVED: [IncidentStatus.RESOLVED],
}
FOR_A_PERSON = (Action.State.AWAITING_APPROVAL, Action.State.AWAITING_PERSON)
GRAVITY = {Severity.LOW: 1.0, Severity.MEDIUM: 20.0, Severity.HIGH: 200.0, Severity.CRITICAL: 200.0}
UNSIZED = 10.0  # an alert, say, ranks as so many terminals would
NEED = 3.0  # a call for a person multiplies by this, and an acknowledgement divides


def feed(
    user: User | None,
    *,
    status: str = UNRESOLVED,
    severity: str = "",
    agent: str = "",
    mine: bool = False,
    text: str = "",
) -> IncidentQuerySet:
    """Newest first, but the worst first among unresolved ones. A merged incident shows only in what it joined."""
    visible = Incident.objects.visible_to(user)
    found = visible.prefetch_related("assignee")
    found = found.exclude(status=IncidentStatus.MERGED) if status == ALL else found.filter(status__in=STATUSES[status])
    wanted = {"severity": severity, "agent": agent, "assignee": user if mine else None}
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    if text:
        found = found.filter(_mentioning(text.strip(), visible))
    return found.order_by("-pk") if status in (ALL, IncidentStatus.RESOLVED) else worst_first(found)


def worst_first(incidents: IncidentQuerySet) -> IncidentQuerySet:
    """Critical ones lead. Then size, severity and the need of a person multiply, so none outweighs the others alone."""
    gravity = Case(*(When(severity=name, then=factor) for name, factor in GRAVITY.items()))
    need = Case(
        When(needing_a_person(), then=NEED), When(status=IncidentStatus.ACKNOWLEDGED, then=1 / NEED), default=1.0
    )
    size = Coalesce("reach", Case(When(severity=Severity.LOW, then=0.5), default=UNSIZED))
    weight = ExpressionWrapper(size * gravity * need, FloatField())
    is_critical = Case(When(severity=Severity.CRITICAL, then=1), default=0)
    return incidents.order_by(is_critical.desc(), weight.desc(), "-pk")


def needing_a_person() -> Q:
    """Somebody has called for one and nobody has answered, or an action waits for one."""
    asked = Action.objects.filter(state__in=FOR_A_PERSON).annotate(whole=Coalesce("incident__merged_into", "incident"))
    is_called = Q(status=IncidentStatus.OPEN, escalated_at__isnull=False)
    return is_called | Q(pk__in=asked.exclude(incident=None).values("whole"))


def worst(incidents: IncidentQuerySet, most: int) -> list[Incident]:
    """The head of the list. A run of critical alerts never pushes the largest incident off it."""
    head = list(worst_first(incidents)[:most])
    largest = incidents.exclude(severity=Severity.LOW).filter(reach__gt=0).order_by("-reach", "-pk").first()
    return head if largest is None or largest in head else [*head[:-1], largest]


def _mentioning(text: str, visible: IncidentQuerySet) -> Q:
    """Its words, its ref or that of one merged into it, or the subject of any of its findings."""
    spellings = {text, text.upper(), text.lower()}  # unlike `iexact`, these can use the index
    match = Q(summary__icontains=text) | Q(pk__in=Finding.objects.filter(subject_ref__in=spellings).values("incident"))
    try:
        named = visible.by_ref(text)
    except Incident.DoesNotExist:
        return match
    return match | Q(pk=named.merged_into_id or named.pk)
