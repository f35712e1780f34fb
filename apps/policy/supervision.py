from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.db import transaction

from apps.accounts.models import User
from apps.core.auditing import acting_as


def may_supervise(user: object) -> bool:
    """Limits concern the whole estate, so a supervisor with a merchant scope cannot change them."""
    return isinstance(user, User) and user.is_supervisor and user.mids is None


@contextmanager
def supervised_by(user: User) -> Iterator[None]:
    """A change that only a supervisor may make, logged under their name in the same transaction."""
    if not may_supervise(user):
        raise PermissionDenied("Only a supervisor of the whole estate can change this.")
    with transaction.atomic(), acting_as(user):
        yield
