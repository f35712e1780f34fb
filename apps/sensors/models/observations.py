from django.db import models

from apps.accounts.models import User
from apps.sensors.conditions import Source, kinds, subject_types


class ObservationQuerySet(models.QuerySet["Observation"]):
    def visible_to(self, user: User | None) -> "ObservationQuerySet":
        return self if user is None or user.mids is None else self.filter(mid__in=user.mids)


class Observation(models.Model):
    key = models.CharField(max_length=64, unique=True, help_text="A digest of the fact, so that a repeat adds no row.")
    source = models.CharField(max_length=16, choices=Source)
    kind = models.CharField(max_length=32, choices=kinds)
    subject_type = models.CharField(max_length=16, choices=subject_types)
    subject_ref = models.CharField(max_length=128)
    qualifier = models.CharField(max_length=64, blank=True)
    clears = models.BooleanField(default=False, help_text="The condition has ended.")
    mid = models.CharField(max_length=32, blank=True, help_text="The terminal's merchant, where that is beyond doubt.")
    attributes = models.JSONField(default=dict, help_text="The terminal's area, carrier, model and so on, at the time.")
    data = models.JSONField(default=dict, help_text="Redacted, and untrusted.")
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField(db_index=True)
    # A flag and not a cursor, since ids can commit out of order.
    triaged = models.BooleanField(default=False)

    objects = ObservationQuerySet.as_manager()

    class Meta:
        db_table = "agent_observations"
        indexes = [
            models.Index(fields=["triaged", "id"]),
            models.Index(fields=["source", "id"]),
            models.Index(fields=["kind", "id"], name="observations_by_kind"),
            models.Index(fields=["mid", "id"]),
            models.Index(fields=["subject_ref", "occurred_at"]),
        ]
