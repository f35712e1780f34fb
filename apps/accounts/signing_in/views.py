from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
from allauth.socialaccount.providers.openid_connect import views as openid
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.views import LoginView, redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_GET
from requests import RequestException

from apps.accounts.access import View, has_bearer
from apps.accounts.models import User
from apps.accounts.signing_in import provider
from apps.accounts.signing_in.forms import PasswordForm


class Login(LoginView):
    template_name = "accounts/login.html"
    authentication_form = PasswordForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"provider": settings.OIDC_ISSUER and settings.OIDC_NAME}

    def form_valid(self, form: Any) -> HttpResponse:
        """allauth asks for the code, if the user has a second factor, before anyone is logged in."""
        if auth.SESSION_KEY in self.request.session:
            auth.logout(self.request)
        response: HttpResponse = perform_login(self.request, form.get_user(), redirect_url=self.get_success_url())
        return response


def for_local_users(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Passwords and factors are changed in person, so not with a token."""

    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponseBase:
        if not isinstance(request.user, User):
            return redirect_to_login(request.get_full_path())
        if has_bearer(request):
            raise PermissionDenied("A token cannot change how its user logs in.")
        if request.user.is_from_provider:
            raise PermissionDenied("Your password and second factor are kept by your identity provider.")
        return view(request)

    return guarded


def posting_code(view: View) -> View:
    """allauth takes a post with no code for a security key's, which is not offered here."""

    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        if request.method == "POST" and "code" not in request.POST:
            return redirect("mfa_authenticate")
        return view(request)

    return guarded


def _with_provider(view: Callable[[HttpRequest, str], HttpResponse]) -> View:
    @require_GET
    def guarded(request: HttpRequest, provider_id: str) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Http404
        try:
            return view(request, provider_id)
        except (RequestException, KeyError) as error:  # unreachable, or its discovery document lacks a part
            return provider.failed(request, error)

    return guarded


start_at_provider, back_from_provider = _with_provider(openid.login), _with_provider(openid.callback)
