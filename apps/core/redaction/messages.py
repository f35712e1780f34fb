"""The fields of an ISO 8583 message and the EMV tags that hold secrets, as switches and terminals log them."""

import re
from typing import Any

from apps.core.redaction.marks import MASKED_CARD, REMOVED
from apps.core.redaction.shapes import ascii_of, classes

# Expiry, extended card number, tracks 2, 3 and 1, PIN block, security control, chip data and key management.
SECRET_FIELDS = (14, 34, 35, 36, 45, 52, 53, 55, 96)
# Cardholder's name, expiry, and the tracks' discretionary and contactless data.
_TAG = "5F20|5F24|9F1F|9F20|9F6B"
_SHORT_TAG = "56|57|99"  # tracks and PIN data; they count only where they are called tags

_NUMBER = f"0{{0,2}}(?:{'|'.join(map(str, SECRET_FIELDS))})"
FIELD_NAME = (
    rf"(?<![a-z0-9])(?:(?:de|f|fld|field|bit)[ _.-]?{_NUMBER}|(?:tag[ _-]?)?(?:{_TAG})|tag[ _-]?(?:{_SHORT_TAG}))"
)
MESSAGE_KEYS = frozenset({"2", "002", "35", "035", "mti", "MTI", "0", "5A", "5a", "57", "9F26", "52", "tag"})

_ID = rf"""\b(?:id|tag|num|number|name) ?= ?["'](?:(?:55\.)?(?:0x)?(?:{_TAG}|{_SHORT_TAG})|{_NUMBER})["']"""
_ELEMENT = rf"<(?:field|isofield|tag|tlv|element)\b(?=[^<>]{{0,200}}?{_ID})"
_NOT_DONE = rf"(?!{re.escape(REMOVED)})"
_LENGTH = r"(?:,?[ \t]{1,8}(?:len|length|l)[ :=]{1,3}\d{1,3})?(?:,?[ \t]{1,8}(?:value|val|v)\b)?"
_IS = rf"""["'\])]?(?: ?\([\w ,.-]{{1,40}}\))?{_LENGTH}[ \t]{{0,8}}(?:=>|[:=])?[ \t]{{0,8}}"""
_HEX_VALUE = (
    r"(?=[a-f]{0,8}\d)(?:[0-9a-f]{2}(?: [0-9a-f]{2}(?!\w))++(?: [0-9a-f]{4,}+)?|(?:[0-9a-f]{2} )?[0-9a-f=]{4,}+)"
)
_RULES = [
    (rf'{_ELEMENT}[^<>]{{0,200}}?\bvalue ?= ?"', r'[^"\n]++'),
    (rf"{_ELEMENT}[^<>]{{0,200}}?\bvalue ?= ?'", r"[^'\n]++"),
    (rf"{_ELEMENT}[^<>]{{0,200}}+(?<!/)>\s{{0,40}}+<!\[CDATA\[", r"[^\]]++"),
    (rf"{_ELEMENT}[^<>]{{0,200}}+(?<!/)>", r"[^<\s][^<\n]*+"),
    (r"""(?<![a-z0-9])(?:5F20|tag[ _-]?5F20)["'\])]? ?[:=] ?["'\[]?""", r"[a-z][a-z .]{0,26}/[a-z .]{0,26}"),
    (
        rf"(?:{FIELD_NAME}|\[{_NUMBER}(?=\] ?[:=\[]))(?![\w-]){_IS}[\"'\[<]?(?!{MASKED_CARD})",
        rf"{_HEX_VALUE}(?![\w*^]|[/:.,-]\d)",
    ),
]
_ANY_RULE = re.compile("|".join(rf"({label}){_NOT_DONE}(?:{value})" for label, value in _RULES), re.IGNORECASE)
_CLASSES = classes(D="[0-9]")
_HINT_IN_CLASSES = re.compile(rb"DD(?:(?<=[fe\[]DD)|(?<=[li][dt]DD)|(?<=agDD))|Df(?:DD|D[bf])")
_HINT = re.compile(rf"{FIELD_NAME}|\[{_NUMBER}\]".lower())
_SECRET_KEY = re.compile(rf"{_NUMBER}|{_SHORT_TAG}")
_LONG_VALUE = re.compile(r"[;%B]{0,2}\d{6}[\d*]{7}")
_NUMBERED = re.compile(
    r"^([ \t>]{0,16}+(\d{1,3}|MTI)[ \t]{0,8}+[:=][ \t]{0,8}+[\"'\[<]?)((?!removed\])[^\r\n\"'\[\]>]++)", re.MULTILINE
)
_EXPIRY = re.compile(r"[2-4]\d(?:0[1-9]|1[0-2])")


def remove_fields(text: str, lower: str) -> str:
    is_named = _HINT_IN_CLASSES.search(ascii_of(lower).translate(_CLASSES, b" _.-")) and _HINT.search(lower)
    if not (is_named or "<" in text):
        return text
    return _ANY_RULE.sub(lambda found: found[found.lastindex or 0] + REMOVED, text)


def remove_numbered(text: str) -> str:
    """A message as lines such as `14: 3312`. A line that is logged alone is told by its value."""
    if not (":" in text or "=" in text) or not (lines := _NUMBERED.findall(text)):
        return text
    fields = {number.lstrip("0") or "0": value.strip() for _, number, value in lines}
    has_expiry = _EXPIRY.fullmatch(fields.get("14", "")) and not {"13", "15"} <= fields.keys()
    has_amount = re.fullmatch(r"\d{6} \d{12}", f"{fields.get('3')} {fields.get('4')}")
    if not (has_expiry or has_amount or without_secret_fields(fields) != fields):
        return text
    return _NUMBERED.sub(lambda line: line[1] + REMOVED if re.fullmatch(_NUMBER, line[2]) else line[0], text)


def without_secret_fields(data: dict[Any, Any]) -> dict[Any, Any]:
    """A message as a mapping by field number or tag. Its type or its card number tells it from a table of counts."""
    if str(data.get("tag")) in _SHORT_TAG.split("|") and "value" in data:
        return data | {"value": REMOVED}
    kind = data.get("mti") or data.get("MTI") or data.get("0")
    has_card = any(_LONG_VALUE.match(str(data[key])) for key in MESSAGE_KEYS.intersection(data))
    has_pin_block = re.fullmatch("[0-9A-Fa-f]{16}", str(data.get("52")))
    if not (
        has_card
        or has_pin_block
        or "9F26" in data
        or (isinstance(kind, str) and re.fullmatch(r"[012][1-8][0-3]\d", kind))
    ):
        return data
    return {key: REMOVED if _SECRET_KEY.fullmatch(str(key)) else value for key, value in data.items()}
