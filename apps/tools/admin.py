from django.contrib import admin

from apps.core.record_admin import RecordAdmin
from apps.tools.models import ToolCall


@admin.register(ToolCall)
class ToolCallAdmin(RecordAdmin):
    list_display = ["at", "user", "via", "tool", "row_count", "duration_ms", "error"]
    list_select_related = ["user"]
    search_fields = ["via", "tool", "user__username"]
    ordering = ["-at"]
    show_full_result_count = False
