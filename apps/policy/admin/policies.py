import json
from typing import Any

from django import forms
from django.contrib import admin
from unfold.admin import ModelAdmin

from apps.accounts.access import UserRequest
from apps.policy.admission import limits_set_by
from apps.policy.changes import Effect, effect_of, save_policy
from apps.policy.models import Policy
from apps.policy.models.policies import this_environment


class PolicyForm(forms.ModelForm):  # type: ignore[type-arg]
    """A change to what the gate allows is saved only once its effect has been shown, for those very values."""

    effect: Effect | None = None

    @property
    def limits(self) -> str:
        return json.dumps([self.instance.agent, limits_set_by(self.instance)])

    def is_valid(self) -> bool:
        if not super().is_valid():
            return False
        policy = self.instance
        is_in_force = policy.environment == this_environment()
        is_news = limits_set_by(policy) != limits_set_by(Policy.of(policy.agent))
        if is_in_force and is_news and self.data.get("effect_shown_for") != self.limits:
            self.effect = effect if (effect := effect_of(policy)).replays else None
        return self.effect is None


@admin.register(Policy)
class PolicyAdmin(ModelAdmin):  # type: ignore[misc]
    form = PolicyForm
    change_form_before_template = "admin/policy_effect.html"
    list_display = ["agent", "environment", "enabled", "mode", "provider", "model"]
    list_filter = ["environment"]
    fieldsets = [
        (None, {"fields": [("agent", "environment")]}),
        (
            "What it may do",
            {
                "fields": [
                    "enabled",
                    ("mode", "approval_minutes"),
                    ("t1_floor", "t2_floor"),
                    ("incident_cap", "hourly_cap"),
                ]
            },
        ),
        ("Model", {"fields": [("provider", "model"), ("effort", "consult"), "context_tokens"]}),
        (
            "Budgets for one question",
            {"fields": [("rounds", "tool_calls"), ("model_rounds", "model_tool_calls"), ("model_seconds", "tokens")]},
        ),
        ("Quotas", {"fields": [("daily_tokens", "monthly_cost_limit"), "daily_questions"]}),
    ]

    def get_readonly_fields(self, request: UserRequest, obj: Policy | None = None) -> list[str]:
        return ["agent", "environment"] if obj else []

    def has_delete_permission(self, request: UserRequest, obj: Policy | None = None) -> bool:
        return False  # the defaults would come back, and with them a disabled agent

    def save_model(self, request: UserRequest, obj: Policy, form: Any, change: bool) -> None:
        save_policy(request.user, obj)
