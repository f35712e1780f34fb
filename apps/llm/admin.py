from django.contrib import admin
from unfold.admin import ModelAdmin

from apps.core.record_admin import RecordAdmin
from apps.llm.models import ModelCall, Price


@admin.register(Price)
class PriceAdmin(ModelAdmin):  # type: ignore[misc]
    list_display = ["model", "provider", "input", "output", "cache_read", "cache_write"]


@admin.register(ModelCall)
class ModelCallAdmin(RecordAdmin):
    list_display = ["at", "agent", "ref", "model", "input_tokens", "output_tokens", "cost_cents"]
    list_filter = ["agent", "provider"]
