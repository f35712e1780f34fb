"""One shape for every failure: `{"error": {"code", "message"}}`."""

import logging
from http import HTTPStatus

from django.core.exceptions import (
    NON_FIELD_ERRORS,
    BadRequest,
    ObjectDoesNotExist,
    PermissionDenied,
    RequestDataTooBig,
    SuspiciousOperation,
)
from django.core.exceptions import ValidationError as BrokenRule
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import Field, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError

from apps.accounts.access import BAD_TOKEN, View, has_bearer
from apps.agents.incidents import lifecycle
from apps.core.redaction import redact_text
from apps.domains import baselines
from apps.domains.payments.disputes import uploads
from apps.domains.profiles import NoSuchSubject
from apps.estate.errors import SourceUnavailable
from apps.estate.visibility import OutOfScope
from apps.investigations.service import BadQuestion, TooManyRunning
from apps.tools.action_contract import ActionRefused
from apps.tools.boundary import BadArguments, TooManyScans

log = logging.getLogger(__name__)

CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "too_many",
    500: "server_error",
    503: "unavailable",
}
REFUSALS: dict[type[Exception], int] = {  # their messages are fit to show
    PermissionDenied: 403,
    OutOfScope: 403,
    ActionRefused: 409,
    lifecycle.ChangeRefused: 409,
    baselines.BaselineRefused: 409,
    BadQuestion: 422,
    BadArguments: 422,
    uploads.UploadRefused: 422,
    TooManyRunning: 429,
    TooManyScans: 429,
    SourceUnavailable: 503,
}
MOST_PROBLEMS, LONGEST_NAME = 5, 200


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
            return _invalid([(_field(problem["loc"]), f"{problem['msg']}.") for problem in error.errors])
        case BrokenRule():
            by_field = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
            return _invalid([(name, message) for name, messages in by_field.items() for message in messages])
        case MultiPartParserError() | SuspiciousOperation() | BadRequest():
            return failure(400, "The request cannot be read.")
        case ObjectDoesNotExist() | NoSuchSubject() | Http404():
            return failure(404, "That does not exist, or your account may not see it.")
        case Exception() if statuses := [REFUSALS[kind] for kind in type(error).__mro__ if kind in REFUSALS]:
            return failure(statuses[0], str(error))
    log.exception("%s %s failed.", request.method, request.path)
    return failure(500, "Tillwatch met a fault of its own. The log has the details.")


def _field(location: tuple[str | int, ...]) -> str:
    """A location starts with where the input was, and the name of the view's argument."""
    return ".".join(map(str, location[2:] if location[0] == "body" else location[-1:])) or "body"


def _invalid(problems: list[tuple[str, str]]) -> JsonResponse:
    """A name or a message may quote what was sent."""
    lines = (
        redact_text(message)
        if name == NON_FIELD_ERRORS
        else f"{redact_text(name)[:LONGEST_NAME]}: {redact_text(message)}"
        for name, message in problems[:MOST_PROBLEMS]
    )
    return failure(422, " ".join(lines))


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
