"""Secrets that only their name gives away: a field's in a structure, or a label's in text."""

import re
from enum import Enum, auto
from functools import lru_cache

from apps.core.redaction.marks import REMOVED
from apps.core.redaction.messages import FIELD_NAME


def _words(pattern: str) -> str:
    """A space in `pattern` stands for any way of joining words. A name may end a longer one, as in adminPassword."""
    return rf"(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))(?:{pattern.replace(' ', '[ _-]?')})"


_CVV = _words("i?cv[vcn]2?|cav2|csc|(?:security|card) code")
_PIN = _words("pin(?: (?:block|code|data|number))?")
_EXPIRY = _words("(?:exp|expiry|expires|expiration)(?: (?:date|month|year))?|valid (?:thru|through)")
_TRACK = _words("track(?: [123])?(?: (?:equivalent|equiv))?(?: data)?|magstripe")
_CREDENTIAL = _words(
    "pass(?:word|wd|phrase|code)(?: hash)?|pwd|secret|token|kek|kcv|[tz][mpa]k|bdk|ipek|dek|lmk|hash pan|pan hash"
    "|encrypted_[a-z0-9_]{1,20}|key (?:value|data|block|material|component|check value)"
    "|(?:api|access|master|session|working|pin|mac|data|private|secret|signing|encryption|transport|aes|t?des) key"
)
_KEY = _words("keys?")
_VARIANT = r"(?:[ _-]?(?:\d{1,2}|value|hex|enc|encrypted))?"

_QUOTE = r"""\\{0,7}["']"""
_IS = rf"(?:{_QUOTE})?[ \t]{{0,8}}(?:=>|[:=>#])\s{{0,8}}"
_MAYBE_IS = rf"(?:{_IS}|[ \t]{{1,8}}(?:(?:is|was)[ \t])?|[_(-]?)(?:{_QUOTE})?"
_BASE64 = r"(?=[a-z+/]{0,40}\d)(?-i:(?=[a-z0-9+/]{0,40}[A-Z]))[a-z0-9+/]{22,}+={0,2}"
_KEY_MATERIAL = rf"(?:[0-9a-f]{{16,}}+|[0-9a-f]{{4}}(?:[ -][0-9a-f]{{4}}){{3,}}+|{_BASE64})"
_BARE_VALUE = r"""[^\s"'\\<]++"""

_LABELLED = [
    (rf"{_CVV}{_MAYBE_IS}", r"\d{3,4}(?![\d*])"),
    (rf"{_PIN}{_MAYBE_IS}", r"(?:0x)?(?:(?:[0-9a-f]{2} ?){7,15}[0-9a-f]{2}|\d{4,12})(?![\d*])"),
    (rf"{_EXPIRY}{_MAYBE_IS}", r"(?:\d\d? ?[/.-] ?(?:20)?\d\d|20\d\d[/-]\d\d|\d{4}|\d{6})(?![/.:-]?[\d*])"),
    (rf"{_TRACK}{_IS}(?:{_QUOTE})?", r"[;%]?b?\d{6}[^\s\"'\\<]*+"),
    (rf"{_CREDENTIAL}{_VARIANT}{_IS}\\{{0,7}}\"", r"(?:[^\"\\\n]|\\{1,7}+(?!\"\s*(?:[,}\]]|\Z)).)++"),
    (rf"{_CREDENTIAL}{_VARIANT}{_IS}\\{{0,7}}'", r"[^'\n]++"),
    (rf"{_CREDENTIAL}{_VARIANT}{_IS}", rf"(?:{_KEY_MATERIAL}(?!\S)|{_BARE_VALUE})"),
    (
        rf"{_CREDENTIAL}[ \t](?:(?:is|was)[ \t])?",
        rf"(?:{_KEY_MATERIAL}(?!\S)|(?=\S{{6}})(?=\S{{0,40}}\d){_BARE_VALUE})",
    ),
    (rf"{_KEY}{_VARIANT}{_MAYBE_IS}", rf"(?<![a-z]){_KEY_MATERIAL}"),
    (r"\b(?:bearer|authorization: basic) ", r"[\w.~+/=-]{12,}+"),
    (r"://[^\s:/@]{0,64}:", r"[^\s/@]{1,128}(?=@)"),
]
_RULES = "|".join(rf"({label})(?!{re.escape(REMOVED)}){value}" for label, value in _LABELLED)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*+(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?"

# Searched for in lower-case text. Far cheaper than the rules, and found in whatever they match.
_HINT = re.compile(
    r"cv[vcn]|cav2|csc|code|pin|exp|valid.?thr|track|magstripe|pass|pwd|secret|token|ke[yk]|kcv|t[mpa]k|z[mpa]k|bdk"
    r"|ipek|dek|lmk|hash|encrypted_|bearer|basic"
)


class Holds(Enum):
    SECRET = auto()
    KEY_OR_NAME = auto()  # "key" as often names a setting
    CARD = auto()
    IBAN = auto()
    REFERENCE = auto()


_FIELDS = {
    Holds.SECRET: rf"(?:{_CVV}|{_PIN}|{_TRACK}|{_CREDENTIAL}|(?:^|card[ _-]?|\.){_EXPIRY}){_VARIANT}\Z"
    rf"|{FIELD_NAME}\Z",
    Holds.KEY_OR_NAME: rf"{_KEY}{_VARIANT}\Z",
    Holds.CARD: _words("pans?|(?:card|cc) (?:no|num|number)s?|primary account number") + r"\Z",
    Holds.IBAN: _words("ibans?") + r"\Z",
    Holds.REFERENCE: _words("ar[nd]s?|ref(?:erence)?s?(?: (?:no|num|number|data|id))?") + r"\W{0,2}\Z",
}


@lru_cache(maxsize=4096)
def _held_by_ending(ending: str) -> Holds | None:
    return next((holds for holds, name in _FIELDS.items() if re.search(name, ending, re.IGNORECASE)), None)


def held_by(field: str) -> Holds | None:
    # No name ends in four digits, and a key that does may be a card number, which the cache must not keep.
    return None if field[-4:].isdigit() else _held_by_ending(field[-48:])


def is_key_material(value: str) -> bool:
    return bool(re.fullmatch(_KEY_MATERIAL, value, re.IGNORECASE))


def may_have_label(lower: str) -> bool:
    return ("://" in lower and "@" in lower) or bool(_HINT.search(lower))


def remove_labelled(text: str) -> str:
    text = re.sub(_PRIVATE_KEY, REMOVED, text)
    return re.sub(_RULES, lambda found: found[found.lastindex or 0] + REMOVED, text, flags=re.IGNORECASE)
