from django.db import models

from apps.sensors.conditions import Source


class RefusalCount(models.Model):
    """How much input was refused or set aside. The input itself is never kept."""

    source = models.CharField(max_length=16, choices=Source)
    reason = models.CharField(max_length=32)
    total = models.PositiveBigIntegerField(default=0)
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "reason"], name="one_count_for_a_refusal")]
