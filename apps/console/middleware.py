from http import HTTPStatus
from typing import cast

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from apps.accounts.access import UserRequest, View

POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"  # noqa: E501
INLINE_STYLES = "; style-src 'self' 'unsafe-inline'"
# What other people's pages need: the admin runs Alpine, and Swagger UI styles its elements inline.
ALLOWANCES = {
    "/admin/": f"{INLINE_STYLES}; script-src 'self' 'unsafe-inline' 'unsafe-eval'",
    "/api/v1/docs": INLINE_STYLES,
}


def browser_policy_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if cast(UserRequest, request).htmx and _leads_to_login(response):
            response = HttpResponseClientRefresh()  # or the login page would be swapped into a panel
        allowance = next((extra for path, extra in ALLOWANCES.items() if request.path.startswith(path)), "")
        response["Content-Security-Policy"] = POLICY + allowance
        add_never_cache_headers(response)
        return response

    return middleware


def _leads_to_login(response: HttpResponse) -> bool:
    return response.status_code == HTTPStatus.FOUND and response["Location"].startswith(resolve_url(settings.LOGIN_URL))
