"""The only writes to decisions and actions, each with its entry in the chain."""

from datetime import datetime
from hmac import compare_digest
from typing import Any, TypeVar

from django.db import models, transaction

from apps.agents.audit import head
from apps.agents.audit.seals import canonical, digest_of, fields_of, mac_of
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.models.chain import AuditEntry, Sealed
from apps.core import clock

TAMPERED = "tampered"

Row = TypeVar("Row", bound=Sealed)

# The incidents' own lock. An action changes its incident and a turn files actions, so two locks would deadlock.
writing = one_at_a_time


def kind_of(model: type[Sealed]) -> str:
    return model.__name__.lower()


def entries_of(row: Sealed) -> models.QuerySet[AuditEntry]:
    """Oldest first."""
    return AuditEntry.objects.filter(kind=kind_of(type(row)), subject_id=row.pk).order_by("number")


def create(row: Row, event: str, actor: str) -> Row:
    with writing():
        models.Model.save(row, force_insert=True)
        row.refresh_from_db()  # the digest is of what the database gives back
        _append(row, event, actor, fields_of(row))
    return row


def change(row: Sealed, event: str, actor: str, **changes: Any) -> None:
    """The caller holds `writing`, and has checked there that the row `is_intact`."""
    type(row)._base_manager.filter(pk=row.pk).update(**changes)
    row.refresh_from_db()
    _append(row, event, actor, {name: row.serializable_value(name) for name in changes})


def reschedule(row: Sealed, due_at: datetime) -> None:
    type(row)._base_manager.filter(pk=row.pk).update(due_at=due_at)


def is_intact(row: Sealed) -> bool:
    """Whether the row is what its last entry says, and that entry was made with the key."""
    entry = entries_of(row).last()
    if entry is None or entry.row_digest != digest_of(row):
        return False
    mac_before = AuditEntry.objects.filter(number=entry.number - 1).values_list("mac", flat=True).first()
    return compare_digest(entry.mac.encode(), mac_of(entry, mac_before or "").encode())


def _append(row: Sealed, event: str, actor: str, changes: dict[str, Any]) -> None:
    before = head.current() or head.Head(0, "")
    entry = AuditEntry(
        number=before.number + 1,
        at=clock.now(),
        kind=kind_of(type(row)),
        subject_id=row.pk,
        event=event,
        actor=actor,
        changes=canonical(changes),
        row_digest=digest_of(row),
    )
    entry.mac = mac_of(entry, before.mac)
    models.Model.save(entry, force_insert=True)
    transaction.on_commit(lambda: head.export(head.Head(entry.number, entry.mac)), robust=True)
