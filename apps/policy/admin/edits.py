"""The log of edits: everything done in the admin goes into it by name, and nobody can change it there."""

from typing import Any

import auditlog.admin  # noqa: F401 - it registers the page that this one replaces
from auditlog.models import LogEntry
from django.contrib import admin
from django.utils.html import format_html_join

from apps.core.record_admin import RecordAdmin

admin.site.unregister(LogEntry)


@admin.register(LogEntry)
class LogEntryAdmin(RecordAdmin):
    list_display = fields = ["timestamp", "who", "action", "what", "change"]
    list_filter = ["action", ("content_type", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["actor", "content_type"]
    search_fields = ["object_repr", "actor__username"]

    def who(self, entry: LogEntry) -> str:
        return str(entry.actor or "(system)")

    def what(self, entry: LogEntry) -> str:
        return f"{entry.content_type.name}: {entry.object_repr}"

    def change(self, entry: LogEntry) -> str:
        lines = ((field, _in_words(change, entry.action)) for field, change in entry.changes_dict.items())
        return format_html_join("", '<span class="tw-change"><b>{}</b> {}</span> ', filter(all, lines))


def _in_words(change: Any, action: int) -> str:
    if isinstance(change, dict):  # a many-to-many field
        return f"{change['operation']} {', '.join(change['objects'])}"
    before, after = change
    return str({LogEntry.Action.CREATE: after, LogEntry.Action.DELETE: before}.get(action, f"{before} → {after}"))
