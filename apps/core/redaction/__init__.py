"""Masks card numbers and IBANs, and removes tracks, PINs, keys and passwords. docs/security.md has the rules."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from apps.core.redaction.walk import Walk

# Which of these strings are the estate's own serial numbers or MIDs. Asked once at most, and only when in doubt.
KnownIdentifiers = Callable[[Collection[str]], Collection[str]]


def redact_text(text: str, known: KnownIdentifiers | None = None) -> str:
    return str(redact(text, known))


def redact(data: Any, known: KnownIdentifiers | None = None, whole_fields: Collection[str] = ()) -> Any:
    """A redacted copy of JSON-like data, or of a pydantic model as JSON-like data.

    `whole_fields` count only where a model declares them, since the keys of a plain dict may be a device's own.
    """
    plain = data.model_dump(mode="json") if _is_model(data) else data
    walk = Walk()
    redacted = walk.over(plain)
    if not walk.doubtful:
        return redacted
    declared = set(_declared(data, whole_fields))
    unknown = walk.doubtful - declared
    spared = declared.union(known(unknown) if known and unknown else ())
    return Walk(spared).over(plain) if spared else redacted


def _is_model(data: Any) -> bool:
    return hasattr(data, "model_dump")  # logging loads this module, and should not wait for pydantic


def _declared(data: Any, whole_fields: Collection[str]) -> Iterator[str]:
    """What models hold in their identifier fields and as the ids of rows."""
    if isinstance(data, list | tuple | dict):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _declared(item, whole_fields)
    elif _is_model(data):
        for name, value in data:
            if name in whole_fields:
                yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))
            elif isinstance(value, int) and name.rpartition("_")[2] == "id":
                yield str(value)
            elif not isinstance(value, str):
                yield from _declared(value, whole_fields)
