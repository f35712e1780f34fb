from datetime import datetime, timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from apps.agents.models.incidents import Incident, Severity
from apps.core import clock, wording

EVERY_DAY = range(7)  # Monday is 0


class NoticeRoute(models.Model):
    """Who is told of which incidents, and when. It names channels, whose URLs and secrets stay in the environment."""

    name = models.CharField(max_length=100, unique=True)
    enabled = models.BooleanField(default=True)
    position = models.PositiveSmallIntegerField(
        default=10, help_text="Of the routes that fit an incident, the one with the lowest number is told first."
    )
    channels = models.JSONField(default=list)
    domains = models.JSONField(default=list, blank=True)
    least_severity = models.CharField("from severity", max_length=8, choices=Severity, default=Severity.MEDIUM)
    days = models.JSONField(default=list, blank=True)
    starts = models.TimeField("from", null=True, blank=True, help_text="In business time. Empty for the whole day.")
    ends = models.TimeField("until", null=True, blank=True, help_text="An earlier time is on the next day.")
    minutes_to_acknowledge = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        default=15,
        validators=[MinValueValidator(1), MaxValueValidator(24 * 60)],
        help_text="After so long, an incident that nobody has acknowledged goes on to the next route. Empty for never.",
    )
    takes_general = models.BooleanField(
        "also takes general notices", default=False, help_text="The brief, digests and others about no one incident."
    )

    class Meta:
        db_table = "agent_notice_routes"
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.name

    def takes(self, incident: Incident) -> bool:
        return incident.is_at_least(self.least_severity) and (not self.domains or incident.domain in self.domains)

    def is_on_duty(self, moment: datetime) -> bool:
        """Hours that pass midnight belong to the day on which they begin."""
        now = clock.local(moment)
        if self.starts is not None and self.ends is not None:
            if self.ends < self.starts and now.time() < self.ends:
                now -= timedelta(days=1)
            elif now.time() < self.starts or self.starts < self.ends <= now.time():
                return False
        return now.weekday() in (self.days or EVERY_DAY)

    def unknown_channels(self) -> list[str]:
        return [name for name in self.channels if name not in settings.NOTICE_CHANNELS]

    def clean(self) -> None:
        if (self.starts is None) != (self.ends is None):
            raise ValidationError({"starts" if self.starts is None else "ends": "Give both times, or neither."})
        if self.starts is not None and self.starts == self.ends:
            raise ValidationError({"ends": "For the whole day, leave both times empty."})
        if unknown := self.unknown_channels():
            raise ValidationError({"channels": f"The environment names no channel {wording.listed(unknown, 'or')}."})


class Notice(models.Model):
    """One message to one URL, so that a retry repeats nothing at the others."""

    key = models.CharField(max_length=64, unique=True, help_text="A digest of the sender's key and the channel.")
    channel = models.CharField(max_length=64, help_text="A digest of its URL, which holds a secret.")
    incident = models.ForeignKey(Incident, models.CASCADE, null=True, related_name="notices")
    title = models.TextField()
    body = models.TextField()
    path = models.CharField(max_length=200, blank=True, help_text="The page that it links to.")
    created_at = models.DateTimeField(default=clock.now, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True, db_index=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "agent_notices"
