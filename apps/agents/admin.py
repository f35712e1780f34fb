"""Decisions, actions, outcomes and the audit chain, to read. Nobody edits them here, a superuser included."""

from django.contrib import admin

from apps.agents.models.chain import AuditEntry
from apps.agents.models.decisions import Action, Decision, Recommendation
from apps.agents.models.incidents import FINGERPRINT_PARTS, Incident
from apps.agents.models.outcomes import Feedback, Lesson, Outcome, Review
from apps.core.record_admin import RecordAdmin
from apps.policy.fingerprints import describer


class NewestFirst(RecordAdmin):
    ordering = ["-pk"]
    show_full_result_count = False


@admin.register(Decision)
class DecisionAdmin(NewestFirst):
    list_display = ["ref", "created_at", "agent", "incident", "mode", "hypothesis", "confidence", "model", "tokens"]
    list_filter = ["agent"]
    list_select_related = ["incident"]


@admin.register(Action)
class ActionAdmin(NewestFirst):
    list_display = ["ref", "created_at", "tool", "tier", "device_count", "proposer", "state", "explanation"]
    list_filter = ["state", "agent", "origin"]
    list_select_related = ["proposed_by"]
    search_fields = ["tool", "idempotency_key"]


@admin.register(AuditEntry)
class AuditEntryAdmin(NewestFirst):
    list_display = ["number", "at", "kind", "subject_id", "event", "actor"]


@admin.register(Recommendation)
class RecommendationAdmin(NewestFirst):
    list_display = ["hit_id", "created_at", "advice", "status", "decided_by"]
    list_filter = ["status"]
    list_select_related = ["decided_by"]


@admin.register(Outcome)
class OutcomeAdmin(NewestFirst):
    list_display = ["action", "horizon", "label", "is_conclusive", "detail", "labelled_at"]
    list_filter = ["label", "horizon"]
    list_select_related = ["action"]


@admin.register(Feedback)
class FeedbackAdmin(NewestFirst):
    list_display = ["decision", "verdict", "user", "note", "at"]
    list_filter = ["verdict"]
    list_select_related = ["decision", "user"]


@admin.register(Review)
class ReviewAdmin(NewestFirst):
    list_display = ["opened_at", "agent", "reason", "is_waiting", "investigation"]
    list_filter = ["agent", "is_waiting"]
    list_select_related = ["investigation"]


@admin.register(Lesson)
class LessonAdmin(NewestFirst):
    list_display = ["at", "kind", "agent", "text", "samples"]
    list_filter = ["kind", "agent"]


@describer
def describe_fingerprint(key: str) -> str:
    """For the policy pages, which hold only the key."""
    fingerprint = Incident.objects.filter(fingerprint_key=key).values_list("fingerprint", flat=True).first() or {}
    return ", ".join(str(fingerprint[part]) for part in FINGERPRINT_PARTS if fingerprint.get(part))
