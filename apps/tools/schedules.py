from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from apps.core.periodic import periodic
from apps.core.retention import prune
from apps.tools.models import ToolCall


@periodic(every=timedelta(hours=6))
def prune_tool_calls() -> None:
    """Who read what is known for as long as the reports are kept."""
    cutoff = timezone.now() - timedelta(days=settings.REPORT_DAYS)  # the clock that stamped them
    prune(ToolCall.objects.filter(at__lt=cutoff), "at")
