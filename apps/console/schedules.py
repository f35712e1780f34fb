from datetime import timedelta

from django.utils import timezone

from apps.core.periodic import periodic
from apps.core.retention import prune
from apps.investigations.models import DisputeFile


@periodic(every=timedelta(hours=6))
def prune_dispute_files() -> None:
    prune(DisputeFile.objects.filter(created_at__lt=timezone.now() - DisputeFile.KEPT_FOR), "created_at")
