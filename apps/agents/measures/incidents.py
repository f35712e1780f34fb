"""Measures of incidents."""

from datetime import UTC, timedelta

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import TruncHour

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models import Finding, Incident, IncidentStatus
from apps.core import clock

STORM = 100  # findings in one hour
TIME_TO_CLOSE = timedelta(hours=24)


def shown_in(window: Window) -> QuerySet[Incident]:
    return Incident.objects.filter(**window.on("opened_at")).exclude(status=IncidentStatus.MERGED)


def grouping(window: Window) -> Tallies:
    sizes = list(shown_in(window).values_list("finding_count", flat=True))
    filed = Finding.objects.filter(incident__in=shown_in(window)).values(hour=TruncHour("raised_at", tzinfo=UTC))
    hours = filed.annotate(findings=Count("id"), incidents=Count("incident", distinct=True))
    storms = list(hours.filter(findings__gte=STORM).values_list("findings", "incidents"))
    return {
        "findings_an_incident": Tally.of(sizes),
        "findings_in_a_storm": Tally(sum(row[0] for row in storms), sum(row[1] for row in storms)),
    }


def old_enough(window: Window) -> QuerySet[Incident]:
    return shown_in(window).filter(Q(status=IncidentStatus.RESOLVED) | Q(opened_at__lte=clock.now() - TIME_TO_CLOSE))


def closed_with_no_person(window: Window) -> QuerySet[Incident]:
    untouched = {"resolved_by": None, "assignee": None, "acknowledged_at": None, "escalated_at": None}
    closed = shown_in(window).filter(status=IncidentStatus.RESOLVED, **untouched)
    return closed.exclude(actions__decided_by__isnull=False).exclude(merged__actions__decided_by__isnull=False)


def closings(window: Window) -> Tallies:
    return {"closed_with_no_person": Tally(closed_with_no_person(window).count(), old_enough(window).count())}
