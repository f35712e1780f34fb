from typing import Any

from allauth.core import context
from allauth.mfa.base.forms import AuthenticateForm
from cryptography.fernet import InvalidToken
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from apps.accounts.models import User
from apps.accounts.signing_in import guesses, trail

LONGEST_CODE = 20


class PasswordForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {"invalid_login": "That name and password do not match."}
    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        name = self.cleaned_data["username"]
        with guesses.guess_at_password(self.request, name):
            try:
                return super().clean()
            except ValidationError:
                trail.record("password refused", self.request, User.objects.filter(username=name).first())
                raise

    def confirm_login_allowed(self, user: Any) -> None:
        if user.is_from_provider:  # a password would outlive what the provider says of them
            raise self.get_invalid_login_error()
        super().confirm_login_allowed(user)


class CodeForm(AuthenticateForm):  # type: ignore[misc]
    def clean_code(self) -> str:
        code = "".join(filter(str.isdecimal, self.cleaned_data["code"][:LONGEST_CODE]))
        self.cleaned_data["code"] = code = "".join(str(int(digit)) for digit in code)
        with guesses.guess_at_code(self.user):
            try:
                super().clean_code()
                if not guesses.spend(self.user, code):
                    raise ValidationError("That code has been used. Wait for the next one.")
            except InvalidToken:
                raise ValidationError("Your second factor cannot be read. Ask an administrator to reset it.") from None
            except ValidationError:
                trail.record("code refused", context.request, self.user)
                raise
        return code
