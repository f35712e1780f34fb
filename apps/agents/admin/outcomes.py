"""Outcomes, verdicts, reviews and what learning changed, to read."""

from django.contrib import admin

from apps.agents.models.outcomes import Feedback, Lesson, Outcome, Review
from apps.core.record_admin import RecordAdmin


class NewestFirst(RecordAdmin):
    ordering = ["-pk"]
    show_full_result_count = False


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
