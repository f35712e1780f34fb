from django.conf import settings
from django.db import models

from apps.agents.models.incidents import Domain, Severity, domains
from apps.core import clock
from apps.queries.models import SavedQuery


class WatchedQuery(models.Model):
    """A query that is asked again and again, and is an incident for as long as its figure is past a threshold."""

    class Test(models.TextChoices):
        OVER = "over"
        UNDER = "under"

    class Span(models.TextChoices):
        QUARTER = "15m", "The last 15 minutes"
        HOUR = "1h", "The last hour"
        SIX_HOURS = "6h", "The last 6 hours"
        TODAY = "today", "Today"
        DAY = "24h", "The last 24 hours"
        WEEK = "7d", "The last 7 days"
        MONTH = "30d", "The last 30 days"

    name = models.CharField(max_length=100, unique=True)
    saved = models.ForeignKey(
        SavedQuery,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name="saved query",
        help_text="Its first figure is watched, or else how many rows it has.",
    )
    span = models.CharField("over", max_length=8, choices=Span, blank=True, help_text="In place of its own dates.")
    test = models.CharField("open an incident when it is", max_length=8, choices=Test, default=Test.OVER)
    threshold = models.DecimalField(max_digits=18, decimal_places=3)
    severity = models.CharField(max_length=8, choices=Severity, default=Severity.MEDIUM)
    domain = models.CharField(max_length=16, choices=domains, default=Domain.FLEET, help_text="This picks who is told.")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=clock.now)

    looked_at = models.DateTimeField(null=True)
    headline = models.TextField(blank=True, help_text="Its latest answer.")
    problem = models.TextField(blank=True, help_text="Why its latest look gave no answer, or a doubtful one.")
    usual_notes = models.JSONField(default=list, help_text="What its first answer noted of the estate.")
    passed_at = models.DateTimeField(null=True, help_text="Since when it has been past its threshold.")

    class Meta:
        db_table = "agent_watched_queries"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def condition(self) -> str:
        return f"{self.test} {self.threshold.normalize():,f}"
