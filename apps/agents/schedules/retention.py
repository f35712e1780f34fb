from datetime import timedelta

from django.conf import settings

from apps.agents.models import Finding, Notice
from apps.core import clock
from apps.core.periodic import periodic
from apps.core.retention import prune


@periodic(every=timedelta(hours=6))
def prune_incident_details() -> None:
    """An incident and its timeline stay. What it was made of goes when its reports would."""
    cutoff = clock.now() - timedelta(days=settings.REPORT_DAYS)
    prune(Notice.objects.filter(created_at__lt=cutoff, incident__resolved_at__lt=cutoff), "created_at")
    prune(Notice.objects.filter(created_at__lt=cutoff, incident=None), "created_at")
    prune(Finding.objects.filter(cleared_at__lt=cutoff, incident__resolved_at__lt=cutoff), "pk")
