from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from apps.tools.models import ToolCall


@admin.register(ToolCall)
class ToolCallAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["at", "user", "via", "tool", "row_count", "duration_ms", "error"]
    list_select_related = ["user"]
    search_fields = ["via", "tool", "user__username"]
    ordering = ["-at"]
    show_full_result_count = False

    def get_queryset(self, request: Any) -> QuerySet[ToolCall]:
        """Arguments name merchants and terminals, so someone limited to a few sees only their own calls."""
        calls: QuerySet[ToolCall] = super().get_queryset(request)
        return calls if request.user.mids is None else calls.filter(user=request.user)

    def has_add_permission(self, request: HttpRequest, obj: ToolCall | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
