"""What agents decided, and what was proposed and done."""

from typing import Self

from django.conf import settings
from django.db import models
from django.dispatch import Signal

from apps.accounts.models import User
from apps.agents.models.chain import Sealed, SealedRows
from apps.core.auditing import audit
from apps.policy.models import Agent

# Sent with `action`, once, inside the transaction that ends it: what a receiver writes commits with it or not at all.
action_finished = Signal()


class DecisionRows(SealedRows["Decision"]):
    def visible_to(self, user: User) -> Self:
        """An agent reasons over the whole estate, so a merchant scope sees none of it."""
        return self.all() if user.may_read and user.mids is None else self.none()


class Decision(Sealed):
    incident = models.ForeignKey("agents.Incident", models.PROTECT, related_name="decisions")
    agent = models.CharField(max_length=8, choices=Agent)
    created_at = models.DateTimeField(db_index=True)
    mode = models.CharField(max_length=16)
    provider = models.CharField(max_length=32, default="builtin")
    model = models.CharField(max_length=128, blank=True)
    prompt_version = models.CharField(max_length=32, blank=True)
    input_digest = models.CharField(max_length=64, blank=True)
    reasoning = models.TextField(blank=True)
    hypothesis = models.CharField(max_length=128, blank=True)
    confidence = models.FloatField(help_text="From 0 to 1. None of its actions reaches the gate with more.")
    evidence = models.JSONField(default=list, blank=True, help_text="Sentences, for whoever approves its actions.")
    proposed_actions = models.JSONField(default=list, blank=True)
    precedents = models.JSONField(default=list, blank=True)
    playbooks = models.JSONField(default=list, blank=True)
    investigation_ref = models.CharField(max_length=32, blank=True, help_text="A report may be pruned; this stays.")
    tokens = models.PositiveIntegerField(default=0)
    latency_ms = models.PositiveIntegerField(default=0)
    cost = models.DecimalField(max_digits=12, decimal_places=6, null=True, blank=True, help_text="In US dollars.")

    objects = DecisionRows.as_manager()

    class Meta(Sealed.Meta):
        db_table = "agent_decisions"

    def __str__(self) -> str:
        return self.ref

    @property
    def ref(self) -> str:
        return f"DEC-{self.pk}"


class ActionRows(SealedRows["Action"]):
    def visible_to(self, user: User) -> Self:
        """Under a merchant scope, only what the user proposed."""
        if not user.may_read:
            return self.none()
        return self.all() if user.mids is None else self.filter(proposed_by=user)

    def awaiting_approval(self) -> Self:
        return self.filter(state=Action.State.AWAITING_APPROVAL)

    def unfinished(self) -> Self:
        return self.filter(finished_at=None)

    def unattended(self) -> Self:
        return self.filter(decision__isnull=False, decided_by=None)


class Action(Sealed):
    class State(models.TextChoices):
        PROPOSED = "proposed"  # the gate lets it run unattended: it is queued, or held until `due_at`
        SHADOWED = "shadowed"
        BLOCKED = "blocked"
        AWAITING_APPROVAL = "awaiting_approval"
        APPROVED = "approved"
        REJECTED = "rejected"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"  # a condition failed, or a newer decision contradicted it
        AWAITING_PERSON = "awaiting_person", "To be done by hand"
        EXECUTING = "executing"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        UNKNOWN = "unknown"  # asked again with the same key until `finished_at` is set
        ROLLED_BACK = "rolled_back"

    class Origin(models.TextChoices):
        AGENT = "agent"
        PERSON = "person"
        MCP = "mcp", "MCP"
        ROLLBACK = "rollback"

    origin = models.CharField(max_length=16, choices=Origin)
    agent = models.CharField(max_length=8, choices=Agent, help_text="Whose policy and kill switch apply.")
    incident = models.ForeignKey("agents.Incident", models.PROTECT, null=True, blank=True, related_name="actions")
    decision = models.ForeignKey(Decision, models.PROTECT, null=True, blank=True, related_name="actions")
    proposed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    undoes = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="rollbacks")
    investigation_ref = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(db_index=True)

    tool = models.CharField(max_length=64)
    params = models.JSONField()
    targets = models.JSONField()
    binding = models.CharField(max_length=64, db_index=True, help_text="A digest of tool, parameters and targets.")
    device_count = models.PositiveIntegerField()
    rationale = models.TextField(blank=True)
    confidence = models.FloatField(null=True, blank=True)
    fingerprint_key = models.CharField(max_length=255, blank=True)
    change = models.CharField(max_length=32, blank=True, db_index=True, help_text="What it delivers: `template:7`.")
    conditions = models.JSONField(null=True, blank=True, help_text="The names of those that must hold at each call.")

    tier = models.CharField(max_length=2, help_text="As the gate last ruled: past a cap it is T3.")
    verdict = models.CharField(max_length=32, blank=True)
    reasons = models.JSONField(default=list, help_text="The gate's, when it last ruled.")
    proposal = models.JSONField(default=dict, help_text="What the gate was first asked.")
    limits = models.JSONField(default=dict, help_text="The limits that it first ruled under.")

    state = models.CharField(max_length=24, choices=State, db_index=True)
    explanation = models.TextField(blank=True, help_text="Why it is in this state.")
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="When it is next looked at.")
    expires_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)
    note = models.TextField(blank=True)

    idempotency_key = models.CharField(max_length=64, unique=True)
    calls = models.JSONField(default=list, help_text="Each call to make: its key, body, attempts and answer.")
    left_out = models.JSONField(null=True, blank=True, help_text="Why, for each terminal that it did not reach.")
    withdrawal = models.TextField(blank=True, help_text="Why a newer decision allows it no further call.")
    offered_at = models.DateTimeField(null=True, blank=True, help_text="When it first became a task for a person.")
    executed_at = models.DateTimeField(null=True, blank=True, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True, db_index=True)

    objects = ActionRows.as_manager()

    class Meta(Sealed.Meta):
        db_table = "agent_actions"

    def __str__(self) -> str:
        return f"{self.ref} {self.tool}"

    @property
    def ref(self) -> str:
        return f"ACT-{self.pk}"

    @property
    def proposer(self) -> str:
        return self.proposed_by.username if self.proposed_by else self.agent

    @property
    def is_unattended(self) -> bool:
        return bool(self.decision_id and not self.decided_by_id)

    @property
    def summary(self) -> str:
        return str(self.targets["summary"])

    @property
    def serial_numbers(self) -> list[str]:
        return list(self.targets["serial_numbers"])

    @property
    def reached_count(self) -> int:
        """Once it has ended."""
        return self.device_count - len(self.left_out or ())

    def reasons_for(self, user: User) -> list[str]:
        """Under a merchant scope only the deciding one, since a cap's counts other merchants' devices."""
        return list(self.reasons if user.mids is None else self.reasons[:1])


class RecommendationRows(models.QuerySet["Recommendation"]):
    def visible_to(self, user: User) -> Self:
        return self.all() if user.may_read and user.mids is None else self.none()

    def waiting(self) -> Self:
        return self.filter(status=Recommendation.Status.WAITING)


class Recommendation(models.Model):
    """Advice on a held payment. Whatever a supervisor makes of it, the hold is theirs to change in the risk system."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        AGREED = "agreed"
        DISAGREED = "disagreed"
        DISMISSED = "dismissed"

    action = models.OneToOneField(Action, models.PROTECT, related_name="recommendation")
    hit_id = models.PositiveBigIntegerField(db_index=True)
    advice = models.CharField(max_length=32)
    reason = models.TextField()
    created_at = models.DateTimeField()
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING, db_index=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)
    note = models.TextField(blank=True)

    objects = RecommendationRows.as_manager()

    class Meta:
        db_table = "agent_recommendations"
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"Risk hit {self.hit_id}: {self.advice}"


audit(Recommendation)
