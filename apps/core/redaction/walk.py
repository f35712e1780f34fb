"""One walk over a structure, which applies every rule to each distinct string once."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from apps.core.redaction import cards, dumps, encoded, escapes, ibans, labels, messages, numbers, wrapped_runs
from apps.core.redaction.labels import Holds
from apps.core.redaction.marks import REMOVED

SMALLEST_CARD = 10**12
MOST_LAYERS = 8  # of encoding; what lies deeper is removed unread

# A row such as {"item_key": "password", "item_value": ...} names its secret in a value.
NAMING_FIELDS = frozenset({"key", "item_key", "name", "field", "path", "setting", "parameter", "tag"})
VALUE_FIELD = re.compile(r"(?:\w+_)?values?|old|new|before|after|from|to")

# Words, short numbers, amounts and times: most of what a tool returns.
_PLAIN = re.compile(
    r"[A-Za-z_ ]{0,19}|-?\d{1,10}(?:\.?\d\d?)?|\d{4}-\d\d-\d\d(?:T[\d:]{8}(?:\.\d{1,6})?(?:Z|[+-]\d\d:\d\d)?)?"
)
_ARN = re.compile(r"[' ]?[0-9]{23} ?")
_NOT_DIGITS = bytes(set(range(128)) - set(b"0123456789"))


class Walk:
    def __init__(self, spared: Collection[str] = ()) -> None:
        self.doubtful: set[str] = set()  # masked, unless the estate knows them
        self._spared = spared
        self._done: dict[str, str] = {}
        self._layers = 0

    def over(self, data: Any, holds: Holds | None = None) -> Any:
        if isinstance(data, str) and not holds:
            return self._text(data)
        if data is None or isinstance(data, bool):
            return data
        if holds is Holds.SECRET:
            return data if data in ("", [], {}) else REMOVED
        if isinstance(data, str) and holds:
            return self._field(data, holds)
        if isinstance(data, int | float):
            return self._number(data, holds)
        if isinstance(data, dict):
            return self._mapping(data)
        if isinstance(data, list | tuple | set | frozenset):
            return [self.over(item, holds) for item in data]
        return data if (hidden := self.over(str(data), holds)) == str(data) else hidden

    def _mapping(self, data: dict[Any, Any]) -> dict[Any, Any]:
        names = (data[field] for field in NAMING_FIELDS.intersection(data))
        named = next(filter(None, (labels.held_by(name) for name in names if isinstance(name, str))), None)
        if not messages.MESSAGE_KEYS.isdisjoint(data):
            data = messages.without_secret_fields(data)
        return {
            self.over(key): self.over(
                value, named if named and VALUE_FIELD.fullmatch(str(key)) else labels.held_by(str(key))
            )
            for key, value in data.items()
        }

    def _number(self, number: float, holds: Holds | None) -> Any:
        if not SMALLEST_CARD <= abs(number) < float("inf"):
            return number
        written = str(int(number))
        hidden = self.over(written, holds)
        return number if hidden == written else hidden

    def _field(self, value: str, holds: Holds) -> str:
        if holds is Holds.KEY_OR_NAME:
            return REMOVED if labels.is_key_material(value) else self._text(value)
        if holds is Holds.REFERENCE:
            is_one = _ARN.fullmatch(value) and numbers.is_acquirer_reference(value.strip("' "), is_labelled=True)
            return value if is_one else self._text(value)
        return (cards.mask_card_field if holds is Holds.CARD else ibans.mask_iban_field)(self._text(value))

    def _text(self, text: str) -> str:
        if (done := self._done.get(text)) is None:
            done = self._done[text] = text if _PLAIN.fullmatch(text) or text in self._spared else self._redacted(text)
        return done

    def _redacted(self, text: str) -> str:
        if cards.is_digest(text):
            return text
        if text.startswith(("{", "[")):
            text = self._as_json(text)
        if len(text) >= encoded.SHORTEST and "\n" in text:
            text = encoded.remove_wrapped(text, self._holds_secret, self._is_spared)
        if (plain := escapes.unescaped(text)) != text and (hidden := self._decoded(plain)) != plain:
            text = escapes.respelt(hidden, text)
        digits = len(text.encode().translate(None, _NOT_DIGITS)) if text.isascii() else len(text)  # at most
        if digits >= dumps.FEWEST_BYTES:
            text = dumps.remove_dumps(text, self._holds_secret, self._is_spared)
        if len(text) >= encoded.SHORTEST:
            text = encoded.remove_encoded(text, self._holds_secret, self._is_spared)
        return self._as_written(text, digits)

    def _as_written(self, text: str, digits: int) -> str:
        """Each rule has a cheap test before it, since most text holds no secret."""
        lower = text.lower()
        if digits > 2:
            text = ibans.mask_ibans(messages.remove_numbered(messages.remove_fields(text, lower)), self._is_spared)
        if digits > 12 and "\n" in text:  # before any line's part is masked by itself
            text = wrapped_runs.mask_wrapped_runs(text, self._is_spared)
        if digits > 12 and cards.may_have_label(lower):
            text = cards.mask_labelled_cards(text, self._is_spared)
        if has_digits := digits > 5 and cards.has_enough_digits(text):
            text = cards.mask_plain_cards(text, self._is_spared)
        if digits > 12 and "\n" in text and (joined := cards.mask_wrapped_cards(text, self._is_spared)) != text:
            text, has_digits = joined, True
        if labels.may_have_label(lower):
            text = labels.remove_labelled(text)
        return cards.mask_odd_cards(text, self._is_spared) if has_digits else text

    def _decoded(self, text: str) -> str:
        if self._layers == MOST_LAYERS:
            return REMOVED
        self._layers += 1
        try:
            return self._text(text)
        finally:
            self._layers -= 1

    def _holds_secret(self, decoded: str) -> bool:
        return self._decoded(decoded) != decoded

    def _as_json(self, text: str) -> str:
        """Parsing sees through escapes, and finds the whole of a secret field's value."""
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            if (redacted := self.over(parsed)) != parsed:
                return json.dumps(redacted)
        return text

    def _is_spared(self, *spellings: str) -> bool:
        self.doubtful.update(spellings)
        return any(spelling in self._spared for spelling in spellings)
