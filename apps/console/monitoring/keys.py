"""Whether this host has the keys that the portal's other hosts use."""

import hmac

from django.conf import settings

from apps.agents.audit.seals import audit_key
from apps.core.models import KeyPrint

NAMES = ("SECRET_KEY", "AUDIT_KEY")


def differing() -> list[str]:
    """The first host to ask sets the standard. A database in the home is not shared, so it has none."""
    if not settings.DATABASE_URL:
        return []
    return [
        name
        for name, ours in _prints().items()
        if KeyPrint.objects.get_or_create(name=name, defaults={"digest": ours})[0].digest != ours
    ]


def accept(name: str) -> None:
    KeyPrint.objects.update_or_create(name=name, defaults={"digest": _prints()[name]})


def explained(names: list[str]) -> str:
    return " ".join(
        f"This host's {name} is not the one that the portal's database is used with. Give every host the same one, "
        f"or if you meant to change it, run `manage.py keys --accept {name}`."
        for name in names
    )


def _prints() -> dict[str, str]:
    keys = dict(zip(NAMES, (settings.SECRET_KEY, audit_key()), strict=True))
    return {
        name: hmac.new(key.encode(), f"print of {name}".encode(), "sha256").hexdigest() for name, key in keys.items()
    }
