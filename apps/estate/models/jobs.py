"""The TMS's job queue."""

from django.db import models

from apps.estate.dialect.fields import Moment, Word
from apps.estate.models.base import NumberedModel


class ObanJob(NumberedModel):
    """`errors` stays filled after a retry succeeds."""

    state = Word("available scheduled executing retryable completed discarded cancelled suspended")
    queue = Word(
        "parameter_push app_package file_download reconciliation settlements payouts", is_open=True, max_length=64
    )
    worker = models.CharField(max_length=255)
    args = models.JSONField(null=True)
    errors = models.JSONField(null=True)
    attempt = models.IntegerField()
    max_attempts = models.IntegerField()
    inserted_at = Moment()
    scheduled_at = Moment()
    attempted_at = Moment(null=True)
    completed_at = Moment(null=True)
    discarded_at = Moment(null=True)

    class Meta(NumberedModel.Meta):
        db_table = "oban_jobs"
        indexes = [models.Index(fields=["state", "queue", "scheduled_at"], name="oban_jobs_state")]
