"""Who is making a request, and whether their role allows it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django_htmx.middleware import HtmxDetails

from apps.accounts.models import User
from apps.accounts.tokens import bearer_token, user_for_token
from apps.core.auditing import acting_as

View = Callable[..., HttpResponse]

BAD_TOKEN = "The token is unknown, expired or revoked."  # noqa: S105
NO_ROLE = "Your account has no role yet. Ask an administrator for one."


class UserRequest(HttpRequest):
    user: User
    htmx: HtmxDetails


def has_bearer(request: HttpRequest) -> bool:
    return bearer_token(request.headers.get("Authorization", "")) is not None


def bearer_token_middleware(get_response: View) -> View:
    """A request with a token is that token's user or nobody, whatever its cookies. Edits are logged as theirs."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if (raw := bearer_token(request.headers.get("Authorization", ""))) is not None:
            request.user = user_for_token(raw) or AnonymousUser()
            # No browser adds this header by itself, so there is no forgery to guard against.
            request._dont_enforce_csrf_checks = request.user.is_authenticated  # type: ignore[attr-defined]
        # Resolved here, since asgiref would load a lazy user in the event loop as it copies the context.
        with acting_as(request.user if request.user.is_authenticated else None):
            return get_response(request)

    return middleware


def for_readers(view: View) -> View:
    """Lets in anyone with a role. The services check what else the role allows."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not isinstance(request.user, User):
            if has_bearer(request):
                return HttpResponse(BAD_TOKEN, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
            return redirect_to_login(request.get_full_path())
        if not request.user.may_read:
            raise PermissionDenied(NO_ROLE)
        return view(request, *args, **kwargs)

    return guarded
