from django.db import models

from apps.sensors.conditions import kinds, subject_types


class Cursor(models.Model):
    """Where a sweep got to. It moves in one transaction with the sweep's standing conditions and observations."""

    sweep = models.CharField(max_length=32, primary_key=True)
    revision = models.BigIntegerField(default=0, help_text="Rises at each look, so that of two at once one is dropped.")
    change_marker = models.CharField(max_length=64, blank=True, help_text="A digest of how the sweep's tables stood.")
    looked_at = models.DateTimeField(null=True)
    look_again_at = models.DateTimeField(null=True, help_text="When time alone may have changed something.")


class StandingCondition(models.Model):
    """What a sweep has raised, and not yet cleared."""

    sweep = models.CharField(max_length=32, db_index=True)
    kind = models.CharField(max_length=32, choices=kinds)
    subject_type = models.CharField(max_length=16, choices=subject_types)
    subject_ref = models.CharField(max_length=128)
    qualifier = models.CharField(max_length=64, blank=True)
    episode = models.CharField(max_length=64)
    stage = models.CharField(max_length=64, blank=True)
    note = models.TextField(blank=True, help_text="What the sweep wants to remember of it.")
