"""Bytes written as text, in any base or as a list. A part cannot be masked, so what holds a secret is removed whole."""

import re
import zlib
from base64 import a85decode, b32decode, b32hexdecode, b85decode
from binascii import a2b_base64, a2b_uu
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from math import ceil

from apps.core.redaction import numbers
from apps.core.redaction.cards import is_digest
from apps.core.redaction.marks import REMOVED, HoldsSecret, IsSpared
from apps.core.redaction.shapes import ascii_of, classes

SHORTEST = 16
ENOUGH_INFLATED = 200  # bytes; chance data fails sooner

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
_BASE32 = re.compile(
    r"(?<![A-Za-z0-9])(?:[A-Z0-9]{8,}+(?:\r?\n[ \t]{0,8}[A-Z0-9]++(?![a-z]))*+|[a-z0-9]{21,}+)(?![A-Za-z])={0,6}"
)
_BASE85 = re.compile(r"(?<!\S)[!-~]{17,}+(?:(?<=[!-~]{60})\r?\n[!-~]++(?![^\r\n]))*+")
# A group of five that begins with a digit, a space or a dash has one of six first letters.
_DIGITS_IN_BASE85: dict[Callable[[str], bytes], re.Pattern[str]] = {
    a85decode: re.compile(r"(?=[+/0-3](?![-0-9:./]{9})(?:[!-u]{4}[+/0-3]){2})"),
    b85decode: re.compile(r"(?=[AE-I](?:[!-~]{4}[AE-I]){2})"),
}
_UUENCODED = re.compile(r"(?m)^[--M][ -`]{20,60}$(?:\r?\n[!-M][ -`]{4,60}$)*+")
_COMPRESSED = (b"\x1f\x8b\x08", b"\x78\x01", b"\x78\x5e", b"\x78\x9c", b"\x78\xda")
_LIST = re.compile(r"(?<![\d-])-?\d{1,3}(?:, ?-?\d{1,3}(?!\d)){8,}+|(?<![\d.-])\d{2,3}(?: \d{2,3}(?![\d.])){12,}+")
_LISTED = re.compile(r", ?-?\d+, ?-?\d+,| \d\d\d? \d\d\d? \d\d\d? ")
_BITS = re.compile(r"(?<![01])[01]{8}(?:\s?[01]{8}){12,}+")
# A Z before the first escape is the EMV tag of a card number.
_LITERAL = re.compile(r"Z?\\x[0-9A-Fa-f]{2}(?:[ -\[\]-~]{0,16}+\\(?:x[0-9A-Fa-f]{2}|[nrt\\'])){2,}+[^\s'\"\\]{0,16}")
_LITERAL_BYTE = re.compile(r"\\x(..)|\\(.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}

_CLASSES = classes(w=_LETTERS)
_HEX_CLASSES = classes(h="[0-9A-Fa-f]", w="h")
_GRAPHIC_CLASSES = classes(g="[!-~]")
_WRAPPED_HINT = re.compile(r"\n[ \t]{0,8}[0-9A-Fa-f=]++(?!\S)")
_WHOLE_LINE = re.compile(rb"\nw{4,15}(?:[\r\n=]|\Z)")


def remove_encoded(text: str, holds_secret: HoldsSecret, is_spared: IsSpared) -> str:
    for pattern, readings in _forms_in(text):
        text = pattern.sub(partial(_removed, readings, holds_secret, is_spared), text)
    return text


def remove_wrapped(text: str, holds_secret: HoldsSecret, is_spared: IsSpared) -> str:
    """These come before escapes are undone, since a line of either may end in `=`, as one of a mail does."""
    text = _BASE85.sub(partial(_removed, _from_base85, holds_secret, is_spared), text)
    if not _WRAPPED_HINT.search(text):
        return text
    return _WRAPPED_HEX.sub(partial(_removed, _from_wrapped_hex, holds_secret, is_spared), text)


def _forms_in(text: str) -> list[tuple[re.Pattern[str], Readings]]:
    """Those that a cheap test does not rule out."""
    plain, has_lines = ascii_of(text), "\n" in text
    shape = plain.translate(_CLASSES)
    has_word = b"w" * SHORTEST in shape
    forms: list[tuple[object, re.Pattern[str], Readings]] = [
        (has_word and not text.islower(), _BASE64, _from_base64),
        ((has_word and b"h" * 18 in plain.translate(_HEX_CLASSES)) or "2403" in text, _HEX, _from_hex),
        (has_lines and _WHOLE_LINE.search(shape), _NARROW_BASE64, _from_base64),
        (_LISTED.search(text), _LIST, _from_list),
        ("\\x" in text, _LITERAL, _from_literal),
        ("0011" in text, _BITS, _from_bits),
        (has_word or has_lines, _BASE32, _from_base32),
        (has_lines or text.isupper(), _UUENCODED, _from_uuencoded),
        (b"g" * 17 in plain.translate(_GRAPHIC_CLASSES), _BASE85, _from_base85),
    ]
    return [(pattern, readings) for may_hold, pattern, readings in forms if may_hold]


def _removed(readings: Readings, holds_secret: HoldsSecret, is_spared: IsSpared, found: re.Match[str]) -> str:
    is_secret = any(is_secret_data(data, holds_secret) for data in readings(found[0]))
    return REMOVED if is_secret and not is_spared(found[0]) else found[0]


def is_secret_data(data: bytes, holds_secret: HoldsSecret) -> bool:
    """Whether it holds one as text, in ASCII, UTF-8, UTF-16 or EBCDIC, or as packed digits."""
    if _is_compressed(data):
        return True
    if _EBCDIC_DIGITS.search(data) and holds_secret(data.decode("cp500")):
        return True
    if any(holds_secret(words.decode(errors="replace")) for words in _WORDS.findall(data.replace(b"\0", b""))):
        return True
    packed = data.hex()
    counted = (found[found.lastindex or 0] for found in _PACKED_CARD.finditer(packed) if found.start() % 2 == 0)
    return bool(_PACKED_SECRET.search(packed)) or any(map(numbers.passes_luhn, filter(numbers.is_issued, counted)))


def _is_compressed(data: bytes) -> bool:
    """Such data is removed unread, since a few bytes of it can swell to any size."""
    if not data.startswith(_COMPRESSED):
        return False
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with gzip's header or zlib's
    try:
        return len(inflater.decompress(data, ENOUGH_INFLATED)) == ENOUGH_INFLATED or inflater.eof
    except zlib.error:
        return False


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


def _from_base32(written: str) -> Iterator[bytes]:
    """In either alphabet. Digits and hexadecimal fit the second, and have been judged as what they are."""
    letters = "".join(written.split()).rstrip("=").upper()
    if len(letters) > 20 and len(set(letters)) > 4 and letters.strip("0123456789ABCDEF"):  # and not mere padding
        for decode, zero in ((b32decode, "A"), (b32hexdecode, "0")):
            with suppress(ValueError):
                yield decode(letters + zero * (-len(letters) % 8))


def _from_base85(written: str) -> Iterator[bytes]:
    """Any long word fits its alphabets, so only a reading that is text counts. Quotes or a name may run into it."""
    letters = "".join(written.split()).replace("~>", "")
    for decode, digits in _DIGITS_IN_BASE85.items():
        for start in {found.start() % 5 for found in digits.finditer(letters)}:
            yield from _WORDS.findall(_groups_of_five(decode, letters[start:]))


def _groups_of_five(decode: Callable[[str], bytes], letters: str) -> bytes:
    data = bytearray()
    for start in range(0, len(letters), 5):
        try:
            data += decode(letters[start : start + 5])
        except ValueError:
            data += b"\xff"
    return bytes(data)


def _from_uuencoded(written: str) -> Iterator[bytes]:
    """A line's first character gives its length, which tells it from a line of figures or capitals."""
    lines = [line for line in written.splitlines() if len(line) == 1 + 4 * ceil((ord(line[0]) - ord(" ")) / 3)]
    with suppress(ValueError):
        yield from _WORDS.findall(b"".join(map(a2b_uu, lines)))


def _from_bits(written: str) -> Iterator[bytes]:
    bits = "".join(written.split())
    yield int(bits, 2).to_bytes(len(bits) // 8)


def _from_list(written: str) -> Iterator[bytes]:
    """As Elixir or Go prints a binary, Java an array of signed bytes, or `od` its octal."""
    cells = written.replace(",", " ").split()
    for base in (10, 8) if all(len(cell) == 3 for cell in cells) else (10,):
        with suppress(ValueError):
            values = [int(cell, base) for cell in cells]
            if min(values) >= -128 and max(values) < 256:
                yield bytes(value % 256 for value in values)


def _from_literal(written: str) -> Iterator[bytes]:
    plain = _LITERAL_BYTE.sub(lambda at: chr(int(at[1], 16)) if at[1] else _CONTROLS.get(at[2], at[2]), written)
    yield plain.encode("latin-1", "replace")
