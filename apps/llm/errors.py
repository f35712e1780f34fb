"""Failures in our own words. A provider's message may hold a key or an address, so it is never passed on."""

from collections.abc import Mapping

REASONS_BY_STATUS = {
    400: "rejected the request; check that the model takes tools and the policy's effort",
    401: "did not accept the API key",
    402: "asks for payment",
    403: "does not let this key use this model",
    404: "has no such model",
    413: "found the request too large",
    429: "is limiting this account's requests",
}


class ModelError(Exception):
    """Its message is fit to show."""


class PassingError(ModelError):
    """Worth another attempt."""

    def __init__(self, message: str, wait_seconds: float | None = None) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class LimitReached(ModelError):
    """A budget of time, tokens or money is spent."""


def from_status(provider: str, status: int, headers: Mapping[str, str] | None = None) -> ModelError:
    message = f"{provider} {REASONS_BY_STATUS.get(status, 'failed')} (HTTP {status})."
    if status not in {408, 409, 429} and status < 500:
        return ModelError(message)
    asked = (headers or {}).get("retry-after", "")
    return PassingError(message, float(asked) if asked.isdecimal() else None)


def unreachable(provider: str) -> PassingError:
    return PassingError(f"{provider} could not be reached, or broke off its reply.")
