"""The only code that asks the TMS to change anything."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.conf import settings
from pydantic import ValidationError

from apps.core.redaction import redact, redact_text
from apps.core.tls import authorities
from apps.tools.action_contract import Scalar
from apps.tools.gateway.contract import KEY_HEADER, NO_SUCH_TOOL, REFUSALS, Done, Refusal

SECONDS = 10.0
LARGEST_REPLY = 64 * 1024
LONGEST_DETAIL = 500


class Result(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    UNREACHED = "unreached"  # this attempt did nothing, and says nothing of any before it
    UNKNOWN = "unknown"
    LACKING = "lacking"  # the gateway has no such tool


@dataclass(frozen=True)
class Answer:
    result: Result
    detail: str
    previous: Scalar = None


def call(tool: str, body: Mapping[str, Any], key: str) -> Answer:
    """One attempt. Errors are named by kind alone, since their text may hold the address or the token."""
    import httpx

    try:
        status, content = _post(tool, body, key)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        return Answer(Result.UNREACHED, f"The gateway could not be reached ({type(error).__name__}).")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        return Answer(Result.UNREACHED, "TMS_ACTIONS_URL or TMS_ACTIONS_TOKEN is malformed.")
    except httpx.HTTPError as error:
        return Answer(Result.UNKNOWN, f"The gateway did not answer ({type(error).__name__}).")
    return understood(status, content)


class Unreachable(Exception):
    pass


def exchange(tool: str, body: Mapping[str, Any], key: str, token: str | None = None) -> tuple[int, bytes]:
    """The bare status and content, for trying a gateway against the contract."""
    import httpx

    try:
        return _post(tool, body, key, token)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unreachable(f"The gateway did not answer ({type(error).__name__}). Check TMS_ACTIONS_URL.") from None


def _post(tool: str, body: Mapping[str, Any], key: str, token: str | None = None) -> tuple[int, bytes]:
    """The content is empty if it is too long or too slow."""
    import httpx

    headers = {KEY_HEADER: key, "Accept": "application/json", "Accept-Encoding": "identity"}
    if token := token or settings.TMS_ACTIONS_TOKEN:
        headers["Authorization"] = f"Bearer {token}"
    url, deadline, content = f"{settings.TMS_ACTIONS_URL.rstrip('/')}/{tool}", time.monotonic() + SECONDS, b""
    with (
        httpx.Client(timeout=SECONDS, follow_redirects=False, trust_env=False, verify=authorities()) as client,
        client.stream("POST", url, json=body, headers=headers) as response,
    ):
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > LARGEST_REPLY or time.monotonic() > deadline:
                return response.status_code, b""
        return response.status_code, content


def understood(status: int, content: bytes) -> Answer:
    if status == 200:
        try:
            done = Done.model_validate_json(content)
        except ValidationError:  # a proxy's login page is a 200 too
            return Answer(Result.UNKNOWN, "The gateway answered 200, but not as its contract says.")
        previous = _shown(done.previous) if isinstance(done.previous, str) else redact(done.previous)
        return Answer(Result.DONE, _shown(done.detail), previous)
    if status not in REFUSALS:
        return Answer(Result.UNKNOWN, f"The gateway answered {status}.")
    try:
        detail = _shown(Refusal.model_validate_json(content).detail)
    except ValidationError:
        detail = ""
    # A token is checked before the key is looked up.
    result = Result.UNREACHED if status == 401 else Result.LACKING if status in NO_SUCH_TOOL else Result.REFUSED
    return Answer(result, f"The gateway refused it ({status}). {detail or REFUSALS[status]}")


def _shown(text: str) -> str:
    if settings.TMS_ACTIONS_TOKEN:
        text = text.replace(settings.TMS_ACTIONS_TOKEN, "[token]")
    return redact_text("".join(char if char.isprintable() else " " for char in text))[:LONGEST_DETAIL]
