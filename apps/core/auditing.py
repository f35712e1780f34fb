"""The log of supervisors' edits: what it records, and whom it names.

django-auditlog's own `set_actor` does not nest, and its middleware reads the user before a token has been checked.
It sees only `save()` and `delete()`, so make an audited change with those, inside a transaction.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from auditlog.registry import auditlog
from django.db.models import Model
from django.db.models.signals import pre_save
from django.dispatch import receiver

_actor: ContextVar[Any] = ContextVar("actor", default=None)


@contextmanager
def acting_as(user: Any) -> Iterator[None]:
    """Edits made inside are logged as this user's; with None, as the system's. It nests."""
    token = _actor.set(user)
    try:
        yield
    finally:
        _actor.reset(token)


def audit(
    model: type[Model], omit: Collection[str] = (), secret: Collection[str] = (), many: Collection[str] = ()
) -> None:
    """Log this model's edits. Of a `secret` field, only that it changed. `many` names many-to-many fields."""
    fields = [field.name for field in model._meta.concrete_fields if not (field.name in omit or field.primary_key)]
    auditlog.register(
        model, include_fields=fields, mask_fields=list(secret), mask_callable=f"{__name__}.hidden", m2m_fields=set(many)
    )


def hidden(value: str) -> str:
    return "(hidden)"


@receiver(pre_save, sender="auditlog.LogEntry")
def _name_the_actor(instance: Any, **signal: Any) -> None:
    user = _actor.get()
    if instance.actor_id is None and user is not None and user.is_authenticated:
        instance.actor_id, instance.actor_email = user.pk, user.email
