"""One shape for every failure: `{"error": {"code", "message"}}`."""

import logging
from http import HTTPStatus

from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import Field, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError

from apps.accounts.access import BAD_TOKEN, View, has_bearer
from apps.investigations.service import BadQuestion, TooManyRunning

log = logging.getLogger(__name__)

CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    422: "invalid",
    429: "too_many",
    500: "server_error",
}
REFUSALS: dict[type[Exception], int] = {PermissionDenied: 403, BadQuestion: 422, TooManyRunning: 429}


class Problem(Schema):
    code: str = Field(examples=["not_found"])
    message: str = Field(description="Fit to show to a person.")


class Failure(Schema):
    error: Problem


def failure(status: int, message: str) -> JsonResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return JsonResponse({"error": {"code": CODES[status], "message": message}}, status=status, headers=headers)


def explain(request: HttpRequest, error: object) -> JsonResponse:
    match error:
        case AuthenticationError():
            return failure(401, BAD_TOKEN if has_bearer(request) else "Log in, or send Authorization: Bearer TOKEN.")
        case RequestDataTooBig() | HttpError(__cause__=RequestDataTooBig()):
            return failure(413, "The request's body is too large.")
        case HttpError():
            return failure(error.status_code, error.message)
        case ValidationError():
            return failure(422, " ".join(f"{problem['loc'][-1]}: {problem['msg']}." for problem in error.errors[:5]))
        case ObjectDoesNotExist():
            return failure(404, "That does not exist, or your account may not see it.")
        case Exception() if type(error) in REFUSALS:
            return failure(REFUSALS[type(error)], str(error))
    log.exception("%s %s failed.", request.method, request.path)
    return failure(500, "Tillwatch met a fault of its own. The log has the details.")


def wrong_method_middleware(get_response: View) -> View:
    """django-ninja answers a wrong method in plain text, before any of its handlers can."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code != HTTPStatus.METHOD_NOT_ALLOWED or not request.path.startswith("/api/"):
            return response
        refusal = failure(response.status_code, f"This call takes {response['Allow']}.")
        refusal["Allow"] = response["Allow"]
        return refusal

    return middleware
