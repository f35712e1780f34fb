from django.conf import settings
from django.db import models

from apps.core.auditing import audit

LONGEST_NAME = 64


class Baseline(models.Model):
    """The measures of one window, as they stood when it was taken. It outlasts the rows that it counted."""

    name = models.SlugField(max_length=LONGEST_NAME, unique=True)
    start = models.DateTimeField()
    end = models.DateTimeField()
    taken_at = models.DateTimeField()
    taken_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    is_simulated = models.BooleanField(default=False)
    tallies = models.JSONField(default=dict, help_text="Each measure's part and whole.")
    gaps = models.JSONField(default=dict, help_text="Why a measure could not be read.")

    class Meta:
        db_table = "agent_baselines"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return self.name


audit(Baseline)
