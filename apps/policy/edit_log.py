"""What the log of edits says of a row, in words."""

from datetime import UTC
from typing import Any, TypeAlias

from auditlog.models import LogEntry
from django.db.models import DateTimeField, Field, ForeignKey, Model
from django.utils.dateparse import parse_datetime
from django.utils.text import Truncator, capfirst

from apps.core import wording

NOTHING = "(empty)"
MANY = {"add": "gained", "delete": "lost"}
LONGEST_VALUE = 120
AnyField: TypeAlias = "Field[Any, Any]"


def changes_in_words(entry: LogEntry) -> list[tuple[str, str]]:
    """Each field by its label. Of a new or a deleted row, only the fields that differ from their defaults."""
    model = entry.content_type.model_class()
    fields = {field.name: field for field in model._meta.get_fields() if isinstance(field, Field)} if model else {}
    told = [(fields.get(name), name, change) for name, change in entry.changes_dict.items()]
    lines = [
        (capfirst(str(field.verbose_name) if field else name), _told(field, change, entry.action))
        for field, name, change in told
    ]
    return [(label, text) for label, text in lines if text]


def _told(field: "AnyField | None", change: Any, action: int) -> str:
    if isinstance(change, dict):  # a many-to-many field
        return f"{MANY.get(change['operation'], change['operation'])} {wording.listed(change['objects'])}"
    before, after = (_shown(field, str(value)) for value in change)
    if action == LogEntry.Action.UPDATE:
        return f"{before} → {after}"
    value = before if action == LogEntry.Action.DELETE else after
    is_default = (
        field and field.has_default() and not callable(field.default) and value == _shown(field, str(field.default))
    )
    return "" if is_default or value == NOTHING else value


def _shown(field: "AnyField | None", stored: str) -> str:
    """The log holds every value as text."""
    if stored in ("None", "", "null", "[]", "{}"):
        return NOTHING
    if isinstance(field, DateTimeField) and (moment := parse_datetime(stored)):
        return wording.moment(moment.replace(tzinfo=moment.tzinfo or UTC))
    if isinstance(field, ForeignKey) and stored.isdecimal():
        return str(field.target_field.model._base_manager.filter(pk=stored).first() or stored)
    words = {"True": "yes", "False": "no"} | {
        str(key): str(label) for key, label in (field.flatchoices if field else [])
    }
    return Truncator(words.get(stored, stored)).chars(LONGEST_VALUE)


def edition_of(row: Model) -> str:
    """It moves with every logged edit, so also when an edit is made and then undone."""
    edits = LogEntry.objects.get_for_object(row).exclude(action=LogEntry.Action.ACCESS)  # a login is no edit
    return str(edits.order_by("-pk").values_list("pk", flat=True).first() or 0)
