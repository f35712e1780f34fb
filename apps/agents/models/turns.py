from django.db import models

from apps.core import clock


class TurnReason(models.TextChoices):
    OPENED = "opened", "The incident opened"
    GROWTH = "growth", "The incident grew"
    RETURNED = "returned", "Its subject came back"
    WAIT = "wait", "A wait fell due"
    ACTION = "action", "An action ended"
    OUTCOME = "outcome", "An action had its outcome"
    EXPIRED = "expired", "An approval expired"


class TurnState(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DECIDED = "decided"
    UNCHANGED = "unchanged", "The last decision stands"
    SKIPPED = "skipped"
    FAILED = "failed"


class Turn(models.Model):
    """One occasion on which an incident's agent thinks. The two unique slots allow one waiting and one running."""

    incident = models.ForeignKey("agents.Incident", models.CASCADE, related_name="turns")
    waiting_for = models.BigIntegerField(null=True, unique=True, help_text="The incident's id, while it waits.")
    running_for = models.BigIntegerField(null=True, unique=True, help_text="The incident's id, while it runs.")
    state = models.CharField(max_length=16, choices=TurnState, default=TurnState.WAITING)
    reason = models.CharField(max_length=200, help_text="A TurnReason, or words.")
    due_at = models.DateTimeField(null=True, db_index=True, help_text="Cleared when it starts.")
    awaited = models.JSONField(null=True, help_text="Terminals whose return brings it forward.")
    actions_awaited = models.PositiveIntegerField(default=0, help_text="When fewer are unfinished, it comes forward.")

    decision = models.ForeignKey("agents.Decision", models.PROTECT, null=True, related_name="turns")
    reports = models.ManyToManyField("investigations.Investigation", related_name="turns")
    standing = models.CharField(max_length=64, blank=True, help_text="A digest of the agent's mode and switches.")
    gist = models.CharField(max_length=64, blank=True, help_text="A digest of what was decided, to notice a repeat.")
    note = models.TextField(blank=True, help_text="Why it was skipped, or failed.")
    requested_at = models.DateTimeField(default=clock.now)
    finished_at = models.DateTimeField(null=True, db_index=True)

    class Meta:
        db_table = "agent_turns"

    def __str__(self) -> str:
        return f"Turn {self.pk} of INC-{self.incident_id}"
