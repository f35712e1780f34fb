from collections.abc import Iterator
from typing import TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet

from apps.accounts.models import User
from apps.accounts.roles import Role

PAGE = 500

Row = TypeVar("Row", bound=Model)


def may_audit(user: User) -> bool:
    return user.mids is None and bool(user.roles & {Role.SUPERVISOR, Role.AUDITOR})


def require_auditor(user: User | None) -> None:
    """With no user, it is someone at the command line."""
    if user and not may_audit(user):
        raise PermissionDenied("The audit record is for auditors and supervisors of the whole estate.")


def streamed(rows: QuerySet[Row]) -> Iterator[Row]:
    """By key, a page at a time: MySQL's driver would hold a whole result in memory."""
    page = list(rows.order_by("pk")[:PAGE])
    while page:
        yield from page
        page = list(rows.filter(pk__gt=page[-1].pk).order_by("pk")[:PAGE])
