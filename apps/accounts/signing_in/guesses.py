"""Limits on guessing passwords and codes, kept in the database so that every web process shares them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.accounts.models import LoginAttempt, SpentCode, User
from apps.accounts.signing_in.trail import address_of
from apps.core import wording

MEMORY = timedelta(minutes=15)
GUESSES = 5  # at one name from one address, so that a stranger cannot easily lock its owner out
GUESSES_IN_ALL = 50  # at one name from anywhere, or at any names from one address


@contextmanager
def guess_at_password(request: HttpRequest, name: str) -> Iterator[None]:
    """Raises ValidationError if there have been too many. A guess is wrong if the block raises."""
    with _guess(_digest("login", name.lower()), address_of(request)):
        yield


@contextmanager
def guess_at_code(user: User) -> Iterator[None]:
    """Only someone with the password gets this far, so guesses from all addresses count together."""
    with _guess(digest := _digest("code", str(user.pk)), address=digest):
        yield


def spend(user: User, code: str) -> bool:
    """False if this code has been used already, in any process."""
    SpentCode.objects.filter(at__lt=timezone.now() - MEMORY).delete()
    try:
        with transaction.atomic():
            SpentCode.objects.create(digest=_digest("spent", f"{user.pk} {code}"))
    except IntegrityError:
        return False
    return True


def _digest(purpose: str, text: str) -> str:
    return salted_hmac(purpose, text, algorithm="sha256").hexdigest()


@contextmanager
def _guess(name_digest: str, address: str) -> Iterator[None]:
    LoginAttempt.objects.filter(at__lt=timezone.now() - MEMORY).delete()
    # Recorded before it is checked, so that guesses sent together count against each other.
    attempt = LoginAttempt.objects.create(name_digest=name_digest, address=address)
    named, here = Q(name_digest=name_digest), Q(address=address)
    tries = LoginAttempt.objects.filter(named | here).aggregate(
        both=Count("pk", filter=named & here), named=Count("pk", filter=named), here=Count("pk", filter=here)
    )
    if tries["both"] > GUESSES or max(tries["named"], tries["here"]) > GUESSES_IN_ALL:
        attempt.delete()  # a refusal must not prolong itself
        raise ValidationError(f"Too many failed logins. Try again in {wording.duration(MEMORY)}.", "throttled")
    yield
    LoginAttempt.objects.filter(named & here).delete()
