import secrets
from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.db import transaction

from apps.accounts.models import User
from apps.accounts.roles import ADMIN_ROLES, Role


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
