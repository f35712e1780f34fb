"""The log of edits: everything done in the admin goes into it by name, and nobody can change it there."""

import auditlog.admin  # noqa: F401 - it registers the page that this one replaces
from auditlog.models import LogEntry
from django.contrib import admin
from django.utils.html import format_html_join

from apps.core.record_admin import RecordAdmin
from apps.policy.edit_log import changes_in_words

VERBS = {LogEntry.Action.CREATE: "Added", LogEntry.Action.UPDATE: "Changed", LogEntry.Action.DELETE: "Deleted"}


admin.site.unregister(LogEntry)


@admin.register(LogEntry)
class LogEntryAdmin(RecordAdmin):
    list_display = fields = ["timestamp", "who", "did", "what", "change"]
    list_filter = ["action", ("content_type", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["actor", "content_type"]
    search_fields = ["object_repr", "actor__username"]

    def who(self, entry: LogEntry) -> str:
        return str(entry.actor or "(system)")

    def did(self, entry: LogEntry) -> str:
        return VERBS.get(entry.action, "Sign-in")

    def what(self, entry: LogEntry) -> str:
        return f"{entry.content_type.name}: {entry.object_repr}"

    def change(self, entry: LogEntry) -> str:
        return format_html_join("", '<span class="tw-change"><b>{}</b> {}</span> ', changes_in_words(entry))
