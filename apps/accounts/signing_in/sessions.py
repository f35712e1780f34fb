"""When a session ends, and whether it has shown all that its user must show."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.models import Session
from django.http import HttpRequest
from django.utils import timezone

from apps.accounts.models import User
from apps.accounts.signing_in import trail

BEGAN, ACTIVE, PROVEN = "began_at", "active_at", "proven_user"
ACTIVITY_PRECISION = timedelta(seconds=30)  # spares a write on every request
FRESH_FOR = timedelta(minutes=5)


def _age(session: SessionBase, key: str) -> timedelta:
    return timedelta(seconds=timezone.now().timestamp() - session.get(key, 0))


def has_lapsed(session: SessionBase) -> bool:
    is_idle = _age(session, ACTIVE) > timedelta(minutes=settings.SESSION_IDLE_MINUTES)
    return is_idle or _age(session, BEGAN) > timedelta(seconds=settings.SESSION_COOKIE_AGE)


def is_fresh(session: SessionBase) -> bool:
    return _age(session, BEGAN) < FRESH_FOR


def note_activity(session: SessionBase) -> None:
    if _age(session, ACTIVE) > ACTIVITY_PRECISION:
        session[ACTIVE] = timezone.now().timestamp()


def note_proof(session: SessionBase, user: User) -> None:
    """A second factor was shown here, or the identity provider answered for the user."""
    session[PROVEN] = user.pk


def owes_second_factor(session: SessionBase, user: User) -> bool:
    return session.get(PROVEN) != user.pk and user.needs_second_factor


def end_sessions(user: User, but: SessionBase | None = None) -> None:
    live = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but and but.session_key)
    theirs = [session.pk for session in live.iterator() if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def on_login(request: HttpRequest, user: User, **signal: Any) -> None:
    request.session[BEGAN] = request.session[ACTIVE] = timezone.now().timestamp()


def on_logout(request: HttpRequest, user: User | None, **signal: Any) -> None:
    if user and not has_lapsed(request.session):
        trail.record("logged out", request, user, by=user)


def on_user_saved(instance: User, **signal: Any) -> None:
    if not instance.is_active:
        end_sessions(instance)
