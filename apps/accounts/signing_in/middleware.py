from http import HTTPStatus
from typing import cast

from django.contrib import auth, messages
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from apps.accounts.access import UserRequest, View, has_bearer
from apps.accounts.models import User
from apps.accounts.signing_in import factors, sessions

BEFORE_SECOND_FACTOR = ("mfa_activate_totp", "account_reauthenticate", "logout")


def session_middleware(get_response: View) -> View:
    """Ends a session that has lapsed. One that owes a second factor is nobody's, except on the page that adds one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if has_bearer(request) or auth.SESSION_KEY not in request.session:
            return get_response(request)
        user = request.user
        if not isinstance(user, User):
            request.session.flush()  # or enabling the user again would revive it
            return get_response(request)
        owes = sessions.owes_second_factor(request.session, user)
        if sessions.has_lapsed(request.session) or (owes and factors.has_app(user)):
            auth.logout(request)
            messages.info(request, "Your session has ended. Log in again.")
            return get_response(request)
        if _is_activity(request):
            sessions.note_activity(request.session)
        if not owes or request.path in map(reverse, BEFORE_SECOND_FACTOR):
            return get_response(request)
        request.user = AnonymousUser()
        response = get_response(request)
        is_sent_on = response.status_code == HTTPStatus.FOUND and request.method == "GET"
        return redirect("mfa_activate_totp") if is_sent_on else response

    return middleware


def _is_activity(request: HttpRequest) -> bool:
    """What a page fetches for itself is not."""
    if request.method not in ("GET", "HEAD"):
        return True
    return request.method == "GET" and not cast(UserRequest, request).htmx and "X-Unprompted" not in request.headers
