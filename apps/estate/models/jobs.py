"""The TMS's job queue."""

from django.db import models

from apps.estate.models.base import NumberedModel


class ObanJob(NumberedModel):
    """`errors` stays filled after a retry succeeds."""

    state = models.CharField(max_length=16)
    queue = models.CharField(max_length=64)
    worker = models.CharField(max_length=255)
    args = models.JSONField(null=True)
    errors = models.JSONField(null=True)
    attempt = models.IntegerField()
    max_attempts = models.IntegerField()
    inserted_at = models.DateTimeField()
    scheduled_at = models.DateTimeField()
    attempted_at = models.DateTimeField(null=True)
    completed_at = models.DateTimeField(null=True)
    discarded_at = models.DateTimeField(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "oban_jobs"
        indexes = [models.Index(fields=["state", "queue", "scheduled_at"], name="oban_jobs_state")]
