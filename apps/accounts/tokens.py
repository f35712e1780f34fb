"""API tokens: random, stored as digests, expiring and revocable."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.accounts.models import ApiToken, User

DEFAULT_LIFETIME = timedelta(days=90)
PREFIX_LENGTH = 11
LAST_USE_PRECISION = timedelta(minutes=5)  # spares a write on every request


def issue_token(user: User, label: str = "", lifetime: timedelta = DEFAULT_LIFETIME) -> str:
    raw = f"tw_{secrets.token_hex(32)}"
    ApiToken.objects.create(
        user=user, label=label, prefix=raw[:PREFIX_LENGTH], digest=digest_of(raw), expires_at=timezone.now() + lifetime
    )
    return raw


def user_for_token(raw: str) -> User | None:
    """None unless the token is known, live, and an active user's."""
    token = live_tokens().filter(digest=digest_of(raw), user__is_active=True).select_related("user").first()
    if token is None:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token.user


def bearer_token(authorization: str) -> str | None:
    """The token in an Authorization header, or None if the header is of another scheme."""
    scheme, _, raw = authorization.partition(" ")
    return raw.strip() if scheme.lower() == "bearer" else None


def live_tokens() -> QuerySet[ApiToken]:
    return ApiToken.objects.filter(revoked_at=None, expires_at__gt=timezone.now())


@transaction.atomic
def revoke(tokens: QuerySet[ApiToken]) -> int:
    live = tokens.filter(revoked_at=None)
    for token in live:  # one by one, since the log of edits does not see `update`
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
    return len(live)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
