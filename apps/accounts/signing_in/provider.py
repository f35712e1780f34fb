"""Single sign-on. The provider says who someone is and what they may do, afresh at each login."""

import logging
import re
from hashlib import sha256
from itertools import count
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers import registry
from allauth.socialaccount.providers.base import AuthProcess, ProviderException
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.accounts.models import User
from apps.accounts.roles import ADMIN_ROLES
from apps.accounts.signing_in import sessions, trail
from apps.accounts.signing_in.claims import Access, NotAdmitted, access_from

log = logging.getLogger(__name__)


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    def extract_uid(self, data: dict[str, Any]) -> str:
        """A subject means nothing without its issuer. As a digest, it is compared exactly whatever the collation."""
        token = data.get("id_token") or {}
        if not token.get("sub") or data.get("userinfo", token).get("sub") != token["sub"]:
            raise ProviderException("The ID token is missing, or names another user than the profile does.")
        return sha256(ascii((token["iss"], token["sub"])).encode()).hexdigest()

    def extract_common_fields(self, data: dict[str, Any]) -> dict[str, Any]:
        return {}

    def extract_email_addresses(self, data: dict[str, Any]) -> list[Any]:
        return []  # an address must never lead to an account


registry.register(Provider)


class Admission(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        sociallogin.state["process"] = AuthProcess.LOGIN  # never a link to whoever is logged in already
        user = sociallogin.user if sociallogin.is_existing else None
        try:
            if user and not user.is_active:
                raise NotAdmitted("the account is disabled here")
            access = access_from(_claims(sociallogin))
        except NotAdmitted as reason:
            if user and user.is_active:
                _grant(user, Access(frozenset(), []))
                sessions.end_sessions(user)
            trail.record(f"single sign-on refused: {reason}", request, user, name=_name(sociallogin))
            refusal = _problem(request, 403, "You have no access", f"You are signed in at your provider, but {reason}.")
            raise ImmediateHttpResponse(refusal) from None
        if user:
            _grant(user, access)

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return True  # to those whom a claim has admitted

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> User:
        user: User = sociallogin.user
        user.username, user.is_from_provider, user.merchants = _free(_name(sociallogin)), True, []
        user.set_unusable_password()
        sociallogin.save(request)
        _grant(user, access_from(_claims(sociallogin)))
        return user

    def on_authentication_error(self, request: HttpRequest, provider: Any, **failure: Any) -> None:
        if "state" in failure["extra_context"]:  # else no login was begun here, and a stranger could fill the log
            trail.record("single sign-on failed", request, None)
        raise ImmediateHttpResponse(failed(request, failure["exception"] or request.GET.get("error") or "a stale link"))


def failed(request: HttpRequest, cause: object) -> HttpResponse:
    log.warning("Single sign-on failed: %.300r", cause)
    advice = f"The login with {settings.OIDC_NAME} was cancelled, took too long, or got no answer. Try again."
    return _problem(request, 401, "You are not logged in", advice)


def _problem(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    return render(request, "problem.html", {"status": status, "title": title, "message": message}, status=status)


def _claims(sociallogin: SocialLogin) -> dict[str, Any]:
    """Some providers put groups only in the ID token, and some only in the profile."""
    data = sociallogin.account.extra_data
    return {**data.get("userinfo", {}), **data["id_token"]}


def _name(sociallogin: SocialLogin) -> str:
    claims = _claims(sociallogin)
    given = str(claims.get("preferred_username") or claims.get("email") or claims["sub"])
    return re.sub(r"[^A-Za-z0-9_.@+-]+", "-", given)[:140]


def _free(name: str) -> str:
    """A name that is taken stays its owner's."""
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if not User.objects.filter(username__iexact=each).exists())


@transaction.atomic
def _grant(user: User, access: Access) -> None:
    user.merchants, user.is_staff, user.is_superuser = access.merchants, bool(access.roles & ADMIN_ROLES), False
    user.save()
    user.groups.set([Group.objects.get_or_create(name=role.value)[0] for role in access.roles])
