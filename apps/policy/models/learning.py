from django.db import models

from apps.policy.fingerprints import in_words
from apps.policy.models.agents import Agent


class LearnedParameter(models.Model):
    name = models.CharField(max_length=64)
    fingerprint_key = models.CharField(
        "fingerprint", max_length=255, blank=True, help_text="If blank, every fingerprint with no value of its own."
    )
    value = models.FloatField()
    is_pinned = models.BooleanField("pinned", default=False, help_text="Learning leaves a pinned value alone.")
    samples = models.PositiveIntegerField(default=0)
    reason = models.CharField(max_length=500, blank=True)
    changed_at = models.DateTimeField()

    class Meta:
        db_table = "agent_learned_params"
        ordering = ["name", "fingerprint_key"]
        constraints = [models.UniqueConstraint(fields=["name", "fingerprint_key"], name="one_value_a_fingerprint")]

    def __str__(self) -> str:
        return f"{self.name} for {in_words(self.fingerprint_key) or 'every fingerprint'}"


class Demotion(models.Model):
    """While it stands, the agent may at most suggest for this fingerprint."""

    agent = models.CharField(max_length=8, choices=Agent)
    fingerprint_key = models.CharField("fingerprint", max_length=255, blank=True)
    reason = models.CharField(max_length=500)
    demoted_at = models.DateTimeField()
    lifted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "fingerprint_key"], name="one_demotion_a_fingerprint")]

    def __str__(self) -> str:
        return f"{self.get_agent_display()} on {in_words(self.fingerprint_key) or 'no fingerprint'}"


class CalibrationCurve(models.Model):
    agent = models.CharField(max_length=8, choices=Agent, unique=True)
    points = models.JSONField(help_text="Pairs of stated confidence and the share that succeeded.")
    samples = models.PositiveIntegerField()
    learned_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.get_agent_display()
