from django.contrib import admin
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from apps.llm.models import ModelCall, Price


@admin.register(Price)
class PriceAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["model", "provider", "input", "output", "cache_read", "cache_write"]


@admin.register(ModelCall)
class ModelCallAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["at", "agent", "ref", "model", "input_tokens", "output_tokens", "cost_cents"]
    list_filter = ["agent", "provider"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: ModelCall | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: ModelCall | None = None) -> bool:
        return False
