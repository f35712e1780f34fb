import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction

from apps.accounts.models import User
from apps.accounts.roles import ADMIN_ROLES, Role
from apps.core import wording
from apps.core.directory import directory
from apps.core.redaction import redact_text


@transaction.atomic
def add_user(name: str, role: Role, merchants: Iterable[str] | None = None) -> tuple[User, str]:
    """The new user and their generated password. Raises ValidationError."""
    password = secrets.token_urlsafe(15)
    user = User(
        username=name,
        merchants=None if merchants is None else sorted(set(merchants)),
        is_staff=role in ADMIN_ROLES,
    )
    user.set_password(password)
    user.full_clean()
    user.save()
    user.groups.add(Group.objects.get_or_create(name=role.value)[0])
    return user, password


def refuse_unknown(mids: list[str]) -> None:
    """A mistyped MID would show its user nothing, and say nothing. While the estate cannot say, any is taken."""
    if mids and (unknown := directory().unknown_mids(mids)):
        raise ValidationError(redact_text(f"The estate has no merchant with the MID {wording.listed(unknown)}."))
