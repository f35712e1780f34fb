"""Bytes written as hexadecimal, base64 or a list. A part cannot be masked, so what holds a secret is removed whole."""

import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from functools import partial

from apps.core.redaction import numbers
from apps.core.redaction.cards import is_digest
from apps.core.redaction.marks import REMOVED, HoldsSecret, IsSpared
from apps.core.redaction.shapes import ascii_of, classes

SHORTEST = 16

Readings = Callable[[str], Iterator[bytes]]

_WORDS = re.compile(rb"(?:[\t\n\r -~]|[\xc2-\xef][\x80-\xbf]{1,2}){12,}")
_EBCDIC_DIGITS = re.compile(rb"[\xf0-\xf9]{4}[\xf0-\xf9\x40\x60]{9}")
# Packed digits are told from chance by what stands beside them: a length, a track's expiry, or a tag.
_DATE = r"[2-4]\d(?:0[1-9]|1[0-2])"
_PACKED_CARD = re.compile(
    r"(?=(?:16|10|5a08)(\d{16})|(?:14|0e|5a07)(\d{14})|18(\d{18})"
    + "".join(rf"|(?:{n}|{n:02x}|5a{n // 2 + 1:02x})(?:0(\d{{{n}}})|(\d{{{n}}})[f0])" for n in (13, 15, 17, 19))
    + ")"
)
_PACKED_SECRET = re.compile(rf"\d{{13}}d{_DATE}[125679][024][0-7]|5f2403{_DATE}[0-3]\d")

_HEX = re.compile(r"(?<![0-9A-Fa-f])(?:[0-9A-Fa-f]{18,}+|5[Ff]2403[0-9]{6})")
_WRAPPED_HEX = re.compile(
    r"(?<![0-9A-Fa-f])[0-9A-Fa-f][0-9A-Fa-f=]{7,200}+(?:\r?\n[ \t]{0,8}[0-9A-Fa-f=]++(?![^\r\n]))++"
)
_LETTERS = "[A-Za-z0-9+/_-]"
# A next line belongs to it if it holds nothing else, or if this one is as long as a wrapped line.
_NEXT_LINES = rf"(?:(?<={_LETTERS}{{60}})\r?\n{_LETTERS}++|\r?\n[ \t]{{0,8}}{_LETTERS}++(?![ \t]*+[^\s=\"'<]))"
_BASE64 = re.compile(rf"(?<!{_LETTERS}){_LETTERS}{{16,}}+{_NEXT_LINES}*+={{0,2}}")
_NARROW_BASE64 = re.compile(rf"(?<!{_LETTERS}){_LETTERS}{{4,15}}+{_NEXT_LINES}++={{0,2}}")
_URL_SAFE = str.maketrans("-_", "+/", "\r\n\t =")
_LIST = re.compile(r"(?<![\d-])-?\d{1,3}(?:, ?-?\d{1,3}(?!\d)){8,}+")
_LISTED = re.compile(r", ?-?\d+, ?-?\d+,")
_LITERAL = re.compile(r"\\x[0-9A-Fa-f]{2}(?:[ -\[\]-~]{0,16}+\\(?:x[0-9A-Fa-f]{2}|[nrt\\'])){2,}+[^\s'\"\\]{0,16}")
_LITERAL_BYTE = re.compile(r"\\x(..)|\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}

_CLASSES = classes(w=_LETTERS)
_HEX_CLASSES = classes(h="[0-9A-Fa-f]", w="h")
_WRAPPED_HINT = re.compile(r"\n[ \t]{0,8}[0-9A-Fa-f=]++(?!\S)")
_WHOLE_LINE = re.compile(rb"\nw{4,15}(?:[\r\n=]|\Z)")


def remove_encoded(text: str, holds_secret: HoldsSecret, is_spared: IsSpared) -> str:
    for pattern, readings in _forms_in(text):
        text = pattern.sub(partial(_removed, readings, holds_secret, is_spared), text)
    return text


def remove_wrapped(text: str, holds_secret: HoldsSecret, is_spared: IsSpared) -> str:
    if not _WRAPPED_HINT.search(text):
        return text
    return _WRAPPED_HEX.sub(partial(_removed, _from_wrapped_hex, holds_secret, is_spared), text)


def _forms_in(text: str) -> list[tuple[re.Pattern[str], Readings]]:
    forms: list[tuple[re.Pattern[str], Readings]] = []
    shape = ascii_of(text).translate(_CLASSES)
    if b"w" * SHORTEST in shape:
        if not text.islower():
            forms.append((_BASE64, _from_base64))
        if (b"h" * 18 in ascii_of(text).translate(_HEX_CLASSES)) or "2403" in text:
            forms.append((_HEX, _from_hex))
    elif "2403" in text:
        forms.append((_HEX, _from_hex))
    if "\n" in text and _WHOLE_LINE.search(shape):
        forms.append((_NARROW_BASE64, _from_base64))
    if "," in text and _LISTED.search(text):
        forms.append((_LIST, _from_list))
    if "\\x" in text:
        forms.append((_LITERAL, _from_literal))
    return forms


def _removed(readings: Readings, holds_secret: HoldsSecret, is_spared: IsSpared, found: re.Match[str]) -> str:
    is_secret = any(is_secret_data(data, holds_secret) for data in readings(found[0]))
    return REMOVED if is_secret and not is_spared(found[0]) else found[0]


def is_secret_data(data: bytes, holds_secret: HoldsSecret) -> bool:
    """Whether it holds one as text, in ASCII, UTF-8, UTF-16 or EBCDIC, or as packed digits."""
    if _EBCDIC_DIGITS.search(data) and holds_secret(data.decode("cp500")):
        return True
    if any(holds_secret(words.decode(errors="replace")) for words in _WORDS.findall(data.replace(b"\0", b""))):
        return True
    packed = data.hex()
    counted = (found[found.lastindex or 0] for found in _PACKED_CARD.finditer(packed) if found.start() % 2 == 0)
    return bool(_PACKED_SECRET.search(packed)) or any(map(numbers.passes_luhn, filter(numbers.is_issued, counted)))


def _from_hex(written: str) -> Iterator[bytes]:
    # Digits alone are a number, unless they are the codes of digits; a track is left to its own rule.
    if is_digest(written) or (written.isdigit() and not re.search(r"(?:3\d(?:20|00)?){13}", written)):
        return
    for start in (0, 1):
        yield bytes.fromhex(written[start : start + (len(written) - start) // 2 * 2])


def _from_wrapped_hex(written: str) -> Iterator[bytes]:
    """Lines of any width. A message's digits as plain text read like packed ones, but for the track's separator."""
    return _from_hex("".join(written.split()).replace("=", "D"))


def _from_base64(written: str) -> Iterator[bytes]:
    """From each of four starts, since a path or a name may run into it."""
    if written.islower() or written.isupper() or written.lower() == written.upper():
        return
    letters = written.translate(_URL_SAFE)
    for start in range(4):
        part = letters[start:]
        yield a2b_base64((part[:-1] if len(part) % 4 == 1 else part) + "==")


def _from_list(written: str) -> Iterator[bytes]:
    """As Elixir prints a binary, or Java an array of signed bytes."""
    values = list(map(int, written.split(",")))
    if min(values) >= -128 and max(values) < 256:
        yield bytes(value % 256 for value in values)


def _from_literal(written: str) -> Iterator[bytes]:
    plain = _LITERAL_BYTE.sub(lambda at: chr(int(at[1], 16)) if at[1] else _CONTROLS.get(at[2], at[2]), written)
    yield plain.encode("latin-1", "replace")
