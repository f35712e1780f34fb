from django.db import models

from apps.agents.models.incidents import Incident
from apps.core import clock


class Notice(models.Model):
    """One message to one of NOTICE_URLS, so that a retry repeats nothing at the others."""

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
