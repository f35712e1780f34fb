from typing import Any

from django.contrib import admin
from unfold.admin import ModelAdmin

from apps.accounts.access import UserRequest
from apps.core import clock
from apps.policy.maintenance import save_window
from apps.policy.models import MaintenanceWindow


@admin.register(MaintenanceWindow)
class MaintenanceWindowAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["name", "reach", "value", "starts_at", "ends_at", "repeat", "is_open"]
    list_filter = ["enabled", "reach", "repeat"]
    fieldsets = [
        (None, {"fields": ["name", "enabled"]}),
        ("What it covers", {"fields": ["reach", ("attribute", "value")]}),
        ("When", {"fields": ["starts_at", "ends_at", ("repeat", "last_day")]}),
    ]

    @admin.display(description="Open now", boolean=True)
    def is_open(self, window: MaintenanceWindow) -> bool:
        return window.enabled and window.open_until(clock.now()) is not None

    def save_model(self, request: UserRequest, obj: MaintenanceWindow, form: Any, change: bool) -> None:
        save_window(request.user, obj)
