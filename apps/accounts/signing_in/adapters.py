"""How django-allauth's local accounts and second factors behave here."""

from base64 import urlsafe_b64encode
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from cryptography.fernet import Fernet
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from apps.accounts.models import User
from apps.accounts.signing_in import guesses, sessions, trail


class Accounts(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        if user.is_from_provider:
            sessions.note_proof(request.session, user)
            means = "single sign-on"
        else:
            means = "password and code" if request.session.get(sessions.PROVEN) == user.pk else "password"
        trail.record(f"logged in by {means}", request, user, by=user)

    def is_reauthentication_required(self, **action: Any) -> bool:
        return not sessions.is_fresh(context.request.session)

    def reauthenticate(self, user: User, password: str) -> bool:
        with guesses.guess_at_password(context.request, user.username):
            if not user.check_password(password):
                trail.record("password refused", context.request, user)
                raise self.validation_error("incorrect_password")
        return True

    def add_message(self, *args: Any, **kwargs: Any) -> None:
        """Each page says for itself what has happened."""

    def send_notification_mail(self, *args: Any, **kwargs: Any) -> None:
        """Tillwatch sends its users no mail."""


class Factors(DefaultMFAAdapter):  # type: ignore[misc]
    """Secrets are encrypted, so that a copy of the database makes no codes."""

    error_messages = DefaultMFAAdapter.error_messages | {"incorrect_code": "That code is wrong, or has been used."}

    def get_totp_label(self, user: User) -> str:
        return user.username

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return _cipher().decrypt(encrypted_text).decode()


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("second factor", "", algorithm="sha256").digest()))
