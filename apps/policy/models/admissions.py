from django.db import models


class GateLock(models.Model):
    """One row, held while an action is admitted."""

    held_at = models.DateTimeField()


class Reservation(models.Model):
    """One target's share of the caps and the rate limits, taken by the action that `key` names."""

    key = models.CharField(max_length=128, db_index=True)
    tool = models.CharField(max_length=64)
    target = models.CharField(max_length=255)
    is_device = models.BooleanField()
    incident = models.CharField(max_length=32, blank=True, db_index=True)
    change = models.CharField(max_length=32, blank=True)
    at = models.DateTimeField(db_index=True)


class PastRuling(models.Model):
    """The gate's first sight of a proposal, kept for a while so that a change of policy can be tried on it."""

    key = models.CharField(max_length=64, unique=True)
    agent = models.CharField(max_length=8)
    at = models.DateTimeField(db_index=True)
    proposal = models.JSONField()
    limits = models.JSONField()

    class Meta:
        indexes = [models.Index(fields=["agent", "at"])]


class Breaker(models.Model):
    tool = models.CharField(max_length=64)
    fingerprint_key = models.CharField("fingerprint", max_length=255, blank=True)
    failures = models.PositiveIntegerField("failures in a row", default=0)
    opened_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tool", "fingerprint_key"], name="one_breaker_a_fingerprint")]

    def __str__(self) -> str:
        return f"{self.tool} on {self.fingerprint_key or 'no fingerprint'}"


class BudgetRefusal(models.Model):
    """On this day, a request to a model did not fit in what was left of a daily budget of this size."""

    agent = models.CharField(max_length=8)
    day = models.DateField()
    daily_tokens = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "day", "daily_tokens"], name="one_refusal_a_budget")]
