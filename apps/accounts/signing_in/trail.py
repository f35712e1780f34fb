"""Logins, failures and changes of factor, as entries in the log of edits."""

from auditlog.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.http import HttpRequest

from apps.accounts.models import User
from apps.core.auditing import acting_as
from apps.core.redaction import redact_text

UNKNOWN = "(no such user)"  # never what was typed, which may be a password


def address_of(request: HttpRequest | None) -> str:
    return str(request.META.get("REMOTE_ADDR") or "")[:64] if request else ""


def record(event: str, request: HttpRequest | None, user: User | None, by: User | None = None, name: str = "") -> None:
    """`by` is whoever has proved who they are. `name` stands for a user who has no account here."""
    changes = {"sign-in": event, "address": address_of(request)}
    with acting_as(by):
        LogEntry.objects.create(
            content_type=ContentType.objects.get_for_model(User),
            object_pk=str(user.pk) if user else "",
            object_id=user and user.pk,
            object_repr=user.username if user else redact_text(name)[:150] or UNKNOWN,
            action=LogEntry.Action.ACCESS,
            changes={field: ["", value] for field, value in changes.items() if value},
        )
