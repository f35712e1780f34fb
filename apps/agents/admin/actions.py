"""Decisions, actions and the chain, to read. Nobody edits them here, a superuser included."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from apps.agents.models.chain import AuditEntry
from apps.agents.models.decisions import Action, Decision, Recommendation


class RecordAdmin(ModelAdmin):  # type: ignore[misc]
    ordering = ["-pk"]
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


@admin.register(Decision)
class DecisionAdmin(RecordAdmin):
    list_display = ["ref", "created_at", "agent", "incident", "mode", "hypothesis", "confidence", "model", "tokens"]
    list_filter = ["agent"]
    list_select_related = ["incident"]


@admin.register(Action)
class ActionAdmin(RecordAdmin):
    list_display = ["ref", "created_at", "tool", "tier", "device_count", "proposer", "state", "explanation"]
    list_filter = ["state", "agent", "origin"]
    list_select_related = ["proposed_by"]
    search_fields = ["tool", "idempotency_key"]


@admin.register(AuditEntry)
class AuditEntryAdmin(RecordAdmin):
    list_display = ["number", "at", "kind", "subject_id", "event", "actor"]


@admin.register(Recommendation)
class RecommendationAdmin(RecordAdmin):
    list_display = ["hit_id", "created_at", "advice", "status", "decided_by"]
    list_filter = ["status"]
    list_select_related = ["decided_by"]
