from django.conf import settings
from django.db import models
from django.utils import timezone


class ToolCall(models.Model):
    """Who read what. Arguments are stored redacted; results are kept only in a report's ledger."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, db_index=False)
    via = models.CharField(max_length=64)
    tool = models.CharField(max_length=128)
    params = models.JSONField()
    scans_fleet = models.BooleanField()
    row_count = models.PositiveIntegerField(default=0)
    duration_ms = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["user", "at"])]
