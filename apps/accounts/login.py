"""Logging in, with a limit on guesses that every web process shares."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from apps.accounts.models import LoginAttempt
from apps.core import wording

MEMORY = timedelta(minutes=15)
GUESSES = 5  # at one name from one address, so that a stranger cannot easily lock its owner out
GUESSES_IN_ALL = 50  # at one name from anywhere, or at any names from one address


class ThrottledLoginForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That name and password do not match."}

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        LoginAttempt.objects.filter(at__lt=timezone.now() - MEMORY).delete()
        # Recorded before the password is checked, so that guesses sent together count against each other.
        attempt = LoginAttempt.objects.create(
            name_digest=salted_hmac("login", self.cleaned_data["username"].lower(), algorithm="sha256").hexdigest(),
            address=self.request.META.get("REMOTE_ADDR", "")[:64] if self.request else "",
        )
        name, address = Q(name_digest=attempt.name_digest), Q(address=attempt.address)
        tries = LoginAttempt.objects.filter(name | address).aggregate(
            both=Count("pk", filter=name & address), named=Count("pk", filter=name), here=Count("pk", filter=address)
        )
        if tries["both"] > GUESSES or max(tries["named"], tries["here"]) > GUESSES_IN_ALL:
            attempt.delete()  # a refusal must not prolong itself
            raise ValidationError(f"Too many failed logins. Try again in {wording.duration(MEMORY)}.", "throttled")
        cleaned = super().clean()
        LoginAttempt.objects.filter(name & address).delete()
        return cleaned
