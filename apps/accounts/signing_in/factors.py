"""A user's authenticator app and recovery codes, and what follows when they change."""

from typing import Any

from allauth.mfa.models import Authenticator
from django.db import transaction
from django.http import HttpRequest

from apps.accounts.models import User
from apps.accounts.signing_in import sessions, trail

NAMES = {Authenticator.Type.TOTP: "authenticator app", Authenticator.Type.RECOVERY_CODES: "recovery codes"}


def has_app(user: User) -> bool:
    return bool(Authenticator.objects.filter(user=user, type=Authenticator.Type.TOTP).exists())


@transaction.atomic
def reset(user: User, request: HttpRequest | None = None, by: User | None = None) -> bool:
    """For someone who has lost both. False if they had neither."""
    deleted, _ = Authenticator.objects.filter(user=user).delete()
    if deleted:
        sessions.end_sessions(user)
        trail.record("second factor reset", request, user, by)
    return bool(deleted)


def on_added(request: HttpRequest, user: User, authenticator: Authenticator, **signal: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        sessions.note_proof(request.session, user)
        sessions.end_sessions(user, but=request.session)
    trail.record(f"{NAMES[authenticator.type]} added", request, user, by=user)


def on_removed(request: HttpRequest, user: User, authenticator: Authenticator, **signal: Any) -> None:
    request.session.pop(sessions.PROVEN, None)
    sessions.end_sessions(user, but=request.session)
    trail.record(f"{NAMES[authenticator.type]} removed", request, user, by=user)


def on_replaced(request: HttpRequest, user: User, authenticator: Authenticator, **signal: Any) -> None:
    trail.record(f"{NAMES[authenticator.type]} replaced", request, user, by=user)


def on_used(request: HttpRequest, user: User, authenticator: Authenticator, **signal: Any) -> None:
    sessions.note_proof(request.session, user)
    if authenticator.type == Authenticator.Type.RECOVERY_CODES:
        trail.record("recovery code used", request, user, by=user)
