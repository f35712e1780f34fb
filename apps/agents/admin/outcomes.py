"""Outcomes, verdicts, reviews and what learning changed, to read."""

from django.contrib import admin

from apps.agents.admin.actions import RecordAdmin
from apps.agents.models.outcomes import Feedback, Lesson, Outcome, Review


@admin.register(Outcome)
class OutcomeAdmin(RecordAdmin):
    list_display = ["action", "horizon", "label", "is_conclusive", "detail", "labelled_at"]
    list_filter = ["label", "horizon"]
    list_select_related = ["action"]


@admin.register(Feedback)
class FeedbackAdmin(RecordAdmin):
    list_display = ["decision", "verdict", "user", "note", "at"]
    list_filter = ["verdict"]
    list_select_related = ["decision", "user"]


@admin.register(Review)
class ReviewAdmin(RecordAdmin):
    list_display = ["opened_at", "agent", "reason", "is_waiting", "investigation"]
    list_filter = ["agent", "is_waiting"]
    list_select_related = ["investigation"]


@admin.register(Lesson)
class LessonAdmin(RecordAdmin):
    list_display = ["at", "kind", "agent", "text", "samples"]
    list_filter = ["kind", "agent"]
