from django.contrib import admin
from unfold.admin import ModelAdmin

from apps.policy.models import Policy, Switch


@admin.register(Policy)
class PolicyAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["agent", "environment", "provider", "model", "consult"]
    list_filter = ["environment"]
    fieldsets = [
        (None, {"fields": ["agent", "environment"]}),
        ("Model", {"fields": ["provider", "model", "effort", "consult", "context_tokens"]}),
        (
            "Budgets for one question",
            {"fields": ["rounds", "tool_calls", "model_rounds", "model_tool_calls", "model_seconds", "tokens"]},
        ),
        ("Quotas", {"fields": ["daily_questions", "daily_tokens", "monthly_cost_limit"]}),
    ]


@admin.register(Switch)
class SwitchAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["name", "is_on"]
    list_editable = ["is_on"]
