from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from apps.core.periodic import periodic
from apps.core.retention import prune
from apps.investigations.models import DisputeFile, Investigation
from apps.investigations.report import Status

REPORTS_A_BATCH = 50  # each takes its ledger with it


@periodic(every=timedelta(hours=6))
def prune_reports() -> None:
    cutoff = timezone.now() - timedelta(days=settings.REPORT_DAYS)  # the clock that stamped them
    old = Investigation.objects.filter(created_at__lt=cutoff).exclude(status=Status.RUNNING)
    prune(old, "created_at", REPORTS_A_BATCH)


@periodic(every=timedelta(hours=6))
def prune_dispute_files() -> None:
    prune(DisputeFile.objects.filter(created_at__lt=timezone.now() - DisputeFile.KEPT_FOR), "created_at")
