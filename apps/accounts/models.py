from functools import cached_property

from django.contrib.auth.models import AbstractUser
from django.db import models

from apps.accounts.roles import ASKING_ROLES, Role


class User(AbstractUser):
    merchants = models.JSONField(
        null=True, blank=True, help_text="The MIDs that this user is limited to. Without a list, the whole estate."
    )

    @property
    def mids(self) -> frozenset[str] | None:
        """None means the whole estate; an empty set means nothing."""
        return None if self.merchants is None else frozenset(self.merchants)

    @cached_property
    def roles(self) -> frozenset[Role]:
        if not self.is_active:
            return frozenset()
        names = Role.values if self.is_superuser else self.groups.values_list("name", flat=True)
        return frozenset(Role(name) for name in names if name in Role.values)

    @property
    def may_read(self) -> bool:
        return bool(self.roles)

    @property
    def may_ask(self) -> bool:
        return bool(self.roles & ASKING_ROLES)

    @property
    def is_supervisor(self) -> bool:
        return Role.SUPERVISOR in self.roles
