"""What came of actions, what operators made of decisions, and what was learned from both."""

from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import models

from apps.accounts.models import User
from apps.agents.models.decisions import Action, Decision
from apps.core.auditing import audit
from apps.policy.models import Agent


class Horizon(models.IntegerChoices):
    """Minutes after an action ended."""

    FIRST = 2, "2 minutes"
    SECOND = 15, "15 minutes"
    LAST = 120, "2 hours"

    @property
    def span(self) -> timedelta:
        return timedelta(minutes=self.value)


class Label(models.TextChoices):
    RESOLVED = "resolved"
    PARTIAL = "partial"
    NO_EFFECT = "no_effect", "No effect"
    WORSENED = "worsened"
    ROLLED_BACK = "rolled_back", "Rolled back"
    UNVERIFIABLE = "unverifiable", "Nothing to verify"


VERDICTS = (Label.RESOLVED, Label.PARTIAL, Label.NO_EFFECT, Label.WORSENED)
FAILURES = (Label.NO_EFFECT, Label.WORSENED)
SUCCESS = models.Q(label=Label.RESOLVED) | models.Q(label=Label.PARTIAL, share__gt=0.5)


class OutcomeRows(models.QuerySet["Outcome"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(action__in=Action.objects.visible_to(user))

    def standing(self) -> Self:
        """Each action's latest label."""
        return self.filter(is_latest=True)

    def conclusive(self) -> Self:
        """Each action's latest label, if it is one to judge by."""
        return self.filter(is_latest=True, is_conclusive=True, label__in=VERDICTS)

    def successful(self) -> Self:
        """Resolved, or so for most of its targets."""
        return self.conclusive().filter(SUCCESS)


class Outcome(models.Model):
    """One look at the estate after an action. The row is made when the action ends, and labelled when it is due."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="outcomes")
    horizon = models.PositiveSmallIntegerField(choices=Horizon)
    due_at = models.DateTimeField(null=True, db_index=True, help_text="Cleared when it is labelled.")
    label = models.CharField(max_length=16, choices=Label, blank=True)
    detail = models.TextField(blank=True, help_text="What the estate showed, or why the label is delayed.")
    share = models.FloatField(null=True, help_text="Of its targets, those on which it worked.")
    labelled_at = models.DateTimeField(null=True, db_index=True)
    is_latest = models.BooleanField(default=False)
    is_conclusive = models.BooleanField(default=False, help_text="False while it may only be too early to tell.")

    objects = OutcomeRows.as_manager()

    class Meta:
        db_table = "agent_outcomes"
        default_permissions = ["view"]
        ordering = ["action_id", "horizon"]
        constraints = [models.UniqueConstraint(fields=["action", "horizon"], name="one_outcome_a_horizon")]

    def __str__(self) -> str:
        return f"ACT-{self.action_id} after {self.get_horizon_display()}"


class Feedback(models.Model):
    """One person's verdict on a decision. They may change it, and the audit log keeps what it was."""

    class Verdict(models.TextChoices):
        RIGHT = "right"
        WRONG = "wrong"

    decision = models.ForeignKey(Decision, models.PROTECT, related_name="feedback")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    verdict = models.CharField(max_length=8, choices=Verdict)
    note = models.TextField(blank=True)
    at = models.DateTimeField()

    class Meta:
        db_table = "agent_feedback"
        default_permissions = ["view"]
        verbose_name_plural = "feedback"
        constraints = [models.UniqueConstraint(fields=["decision", "user"], name="one_verdict_a_person")]

    def __str__(self) -> str:
        return f"DEC-{self.decision_id} judged {self.verdict}"


class Review(models.Model):
    """A call to look again at an agent's work: after an action that did not help, or a demotion."""

    key = models.CharField(max_length=128, unique=True, help_text="So that each is opened once.")
    agent = models.CharField(max_length=8, choices=Agent)
    action = models.ForeignKey(Action, models.PROTECT, related_name="reviews")
    reason = models.TextField()
    opened_at = models.DateTimeField(db_index=True)
    is_waiting = models.BooleanField(default=True, db_index=True, help_text="For room in the daily budget.")
    investigation = models.ForeignKey("investigations.Investigation", models.SET_NULL, null=True, related_name="+")

    class Meta:
        db_table = "agent_reviews"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"Review of ACT-{self.action_id}"


class Lesson(models.Model):
    """One change that learning made."""

    class Kind(models.TextChoices):
        PARAMETER = "parameter"
        CALIBRATION = "calibration"
        DEMOTION = "demotion"
        PLAYBOOK_RATE = "playbook_rate", "Playbook's success rate"
        PLAYBOOK_DRAFT = "playbook_draft", "Drafted playbook"

    kind = models.CharField(max_length=16, choices=Kind)
    agent = models.CharField(max_length=8, choices=Agent, blank=True)
    subject = models.CharField(max_length=320, help_text="What was changed.")
    text = models.TextField()
    samples = models.PositiveIntegerField()
    at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "agent_lessons"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return self.text


audit(Feedback)
audit(Lesson)
