import json
from typing import Any

from django import forms
from django.contrib import admin
from unfold.admin import ModelAdmin

from apps.accounts.access import UserRequest
from apps.core import clock
from apps.policy.maintenance import save_window
from apps.policy.models import MaintenanceWindow


class WindowForm(forms.ModelForm):  # type: ignore[type-arg]
    """A window is saved only once what it covers has been shown, for those very values."""

    coverage = ""

    @property
    def subject(self) -> str:
        return json.dumps([self.instance.reach, self.instance.attribute, self.instance.value])

    def is_valid(self) -> bool:
        if not super().is_valid():
            return False
        is_news = not self.instance.pk or {"reach", "attribute", "value"} & set(self.changed_data)
        if is_news and self.data.get("coverage_shown_for") != self.subject:
            self.coverage = self.instance.coverage()
        return not self.coverage


@admin.register(MaintenanceWindow)
class MaintenanceWindowAdmin(ModelAdmin):  # type: ignore[misc]
    form = WindowForm
    change_form_before_template = "admin/window_coverage.html"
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
