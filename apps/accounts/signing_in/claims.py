"""The roles and merchant scope that an identity provider's claims give."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.conf import settings

from apps.accounts.models import MID
from apps.accounts.roles import Role


class NotAdmitted(Exception):
    """Its message is for the log, and for the user to pass on."""


class Access(NamedTuple):
    roles: frozenset[Role]
    merchants: list[str] | None


def access_from(claims: Mapping[str, Any]) -> Access:
    """The whole estate is given by a group, never by a claim that is missing."""
    groups = set(_values(claims, settings.OIDC_GROUPS_CLAIM))
    roles = frozenset(Role(role) for role, admitted in settings.OIDC_ROLES.items() if groups.intersection(admitted))
    if not roles:
        raise NotAdmitted(f"no group in the claim {settings.OIDC_GROUPS_CLAIM!r} has a role here")
    listed = _values(claims, settings.OIDC_MERCHANTS_CLAIM)
    mids = sorted({mid for value in listed for mid in value.replace(",", " ").split()})
    if not all(map(MID.fullmatch, mids)):
        raise NotAdmitted(f"the claim {settings.OIDC_MERCHANTS_CLAIM!r} holds something that is not a MID")
    if not mids and groups.isdisjoint(settings.OIDC_WHOLE_ESTATE):
        raise NotAdmitted(
            f"the claim {settings.OIDC_MERCHANTS_CLAIM!r} lists no MID, and no group sees the whole estate"
        )
    return Access(roles, mids or None)


def _values(claims: Mapping[str, Any], name: str) -> list[str]:
    """A name with dots is a claim's own, as a URL is, or else a path such as realm_access.roles."""
    value: Any = claims
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    values = [] if value is None else value if isinstance(value, list) else [value]
    if not all(type(each) in (str, int) for each in values):
        raise NotAdmitted(f"the claim {name!r} is neither text nor a list of it")
    return list(map(str, values))
