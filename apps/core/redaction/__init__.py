import re
from collections.abc import Callable, Collection
from typing import Any

KnownIdentifiers = Callable[[Collection[str]], Collection[str]]


def redact_text(text: str, known: KnownIdentifiers | None = None) -> str:
    found = set(re.findall(r"\d{13,19}", text))
    spared = known(found) if known and found else ()
    return re.sub(r"\d{13,19}", lambda m: m[0] if m[0] in spared else f"{m[0][:6]}******{m[0][-4:]}", text)


def redact(data: Any, known: KnownIdentifiers | None = None, whole_fields: Collection[str] = ()) -> Any:
    if isinstance(data, dict):
        return {k: v if k in whole_fields else redact(v, known, whole_fields) for k, v in data.items()}
    if isinstance(data, list):
        return [redact(item, known, whole_fields) for item in data]
    return redact_text(data, known) if isinstance(data, str) else data
