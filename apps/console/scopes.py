"""A scope that rides in a form. It is signed, since a scope is taken as given and is never parsed."""

from django.core import signing
from django.core.exceptions import BadRequest

from apps.investigations.scope.subject import Scope

SALT = "scope"


def sealed(scope: Scope) -> str:
    return signing.dumps(scope.model_dump(mode="json"), salt=SALT)


def unsealed(text: str) -> Scope:
    try:
        return Scope.model_validate(signing.loads(text, salt=SALT))
    except signing.BadSignature:
        raise BadRequest("That scope did not come from a page of this portal.") from None
