"""The middleware has found the user by now. These check the role, and tell OpenAPI of both ways in."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from ninja.security import HttpBearer, SessionAuth

from apps.accounts.access import NO_ROLE, UserRequest, has_bearer
from apps.accounts.models import User
from apps.agents.audit.reading import may_audit


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        return _reader(request) if has_bearer(request) else None


class Session(SessionAuth):
    def __call__(self, request: HttpRequest) -> User | None:
        # The CSRF check comes second, so that a caller with no credentials is told that, and not about CSRF.
        return _reader(request) if request.user.is_authenticated and super().__call__(request) else None


def _reader(request: HttpRequest) -> User | None:
    if not isinstance(request.user, User):
        return None
    if not request.user.may_read:
        raise PermissionDenied(NO_ROLE)
    return request.user


def require_overseer(request: UserRequest) -> None:
    """The readers of the admin."""
    if not may_audit(request.user):
        raise PermissionDenied("The agents' limits are for supervisors and auditors of the whole estate.")
