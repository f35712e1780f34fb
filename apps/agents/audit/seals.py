"""The key, the HMACs and the digests of rows."""

import hashlib
import hmac
import json
from base64 import b32encode
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings

from apps.agents.models.chain import AuditEntry, Sealed
from config.home import stored_secret_key

UNSEALED = "due_at"  # it says only when an action is next looked at, and moves at every look


def canonical(data: Any) -> str:
    return json.dumps(data, sort_keys=True, separators=(",", ":"), default=_as_text)


def _as_text(value: object) -> str:
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else str(value)


def fields_of(row: Sealed) -> dict[str, Any]:
    """Without the empty ones, so that a column added later leaves every digest as it was."""
    values = {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}
    return {name: value for name, value in values.items() if value not in (None, "") and name != UNSEALED}


def digest_of(row: Sealed) -> str:
    return hashlib.sha256(canonical(fields_of(row)).encode()).hexdigest()


def mac_of(entry: AuditEntry, mac_before: str) -> str:
    """In base 32: hexadecimal has runs of digits that a log would mask as card numbers."""
    covered = fields_of(entry) | {"mac": mac_before}
    mac = hmac.digest(audit_key().encode(), canonical(covered).encode(), "sha256")
    return b32encode(mac).decode().rstrip("=").lower()


def audit_key() -> str:
    return settings.AUDIT_KEY or _generated_key(folder())


def folder() -> Path:
    return Path(settings.TILLWATCH_HOME) / "audit"


@cache
def _generated_key(home: Path) -> str:
    home.mkdir(mode=0o700, exist_ok=True)
    return stored_secret_key(home)
