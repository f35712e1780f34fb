import re
from functools import cached_property
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from apps.accounts.roles import ASKING_ROLES, Role

MID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def validate_merchants(merchants: object) -> None:
    if merchants is None:
        return
    if not isinstance(merchants, list):
        raise ValidationError("A merchant scope is a list of MIDs.")
    for mid in merchants:
        if not (isinstance(mid, str) and MID.fullmatch(mid)):
            raise ValidationError(f"{mid!r:.80} is not a MID: one is up to 64 letters, digits, dots and dashes.")


class User(AbstractUser):
    merchants = models.JSONField(
        null=True,
        blank=True,
        validators=[validate_merchants],
        help_text="The MIDs that this user is limited to. Without a list, the whole estate.",
    )
    is_from_provider = models.BooleanField(
        "single sign-on", default=False, db_default=False, help_text="Roles and scope come from the identity provider."
    )

    def save(self, *args: Any, **kwargs: Any) -> None:
        validate_merchants(self.merchants)
        super().save(*args, **kwargs)

    # Whatever the admin holds concerns the whole estate, so a merchant scope takes every permission away.
    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.merchants is None and super().has_perm(perm, obj)

    def has_module_perms(self, app_label: str) -> bool:
        return self.merchants is None and super().has_module_perms(app_label)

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
    def role_names(self) -> str:
        return ", ".join(sorted(self.roles))

    @property
    def may_read(self) -> bool:
        return bool(self.roles)

    @property
    def may_ask(self) -> bool:
        return bool(self.roles & ASKING_ROLES)

    @property
    def is_supervisor(self) -> bool:
        return Role.SUPERVISOR in self.roles

    @property
    def needs_second_factor(self) -> bool:
        """Whoever can approve or use the admin, once the portal is deployed."""
        return settings.BEHIND_TLS_PROXY and (self.is_staff or self.is_supervisor)


class ApiToken(models.Model):
    """Only a digest is kept, so the token itself is seen once, when it is issued."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    label = models.CharField(max_length=100, blank=True)
    prefix = models.CharField(max_length=12, help_text="How the token starts, to tell it from others.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.prefix}…"


class LoginAttempt(models.Model):
    """A login that has not succeeded. The name is kept as a digest, since people type passwords into it."""

    name_digest = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)


class SpentCode(models.Model):
    """A digest of a code that has just been accepted, which no web process may accept again."""

    digest = models.CharField(max_length=64, unique=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)
