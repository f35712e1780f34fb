"""Text as it would be read once its escapes are undone: those of URLs, HTML, JSON, source code, mail and terminals."""

import html
import re
import unicodedata
from bisect import bisect_right
from decimal import Decimal

from apps.core.redaction.marks import MARK

_BYTE = "[0-9A-Fa-f]{2}"
_UNSEEN = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\u0300-\u036f\u20e3\ufe00-\ufe0f\ufeff"
_LOOK_ALIKE = "\u00b2\u00b3\u00b9\u2070-\u2089\u2460-\u249b\u24ea-\u24ff\u2776-\u2793\uff01-\uff5e"


def _one_character(sign: str) -> str:
    """Its one to four bytes of UTF-8."""
    return rf"{sign}(?:[C-Fc-f][0-9A-Fa-f](?:{sign}[89ABab][0-9A-Fa-f]){{1,3}}|{_BYTE})"


_ESCAPES = [
    _one_character("%"),
    _one_character(r"\\x"),
    r"[%\\]u[0-9A-Fa-f]{4}|\\U000[0-9A-Fa-f]{5}|\\[0-3][0-7]{2}|\\[nrt\"'/\\]",
    r"&(?:#[0-9]{1,7};?|#[xX][0-9A-Fa-f]{1,6};?|[A-Za-z][A-Za-z0-9]{1,24};|nbsp)",
    r"(?<=\d)(?: ?</?(?:b|i|u|em|strong|span|wbr|font|mark)(?: [^<>\d]{0,80})?/?>){1,6}+(?= ?\d)",
    r"\x1b\[[0-9;]{0,16}m",  # a log's colours
    r"(?<=\d)\*\* \*\*(?=\d)",  # Markdown's bold, group by group
    r"(?<![\d.])[2-6]\.\d{12,18}[Ee]\+1[2-8](?!\d)",  # a long whole number that was held as a float
    f"[\0{_UNSEEN}{_LOOK_ALIKE}]",
]
# Quoted-printable looks like any `name=20`, so it needs a sign of its own, and only some of its bytes are read.
_IS_MAIL = re.compile(r"=(?:(?<=\d=)(?:2[0DEF]|09|0[AD]|A0)[\d=]|3D|\r?\n|[C-E][0-9A-F]=[89AB]|3\d=3\d)")
_IN_MAIL = (
    r"=\r?\n|=[C-F][0-9A-F](?:=[89AB][0-9A-F]){1,3}|=(?:2[0DEF]|0[9AD]|3[ABD]|5[EF]|A0)"
    r"|=[2-7][0-9A-F](?==)|(?<==[0-9A-F]{2})=[2-7][0-9A-F]"
)
_ESCAPE = re.compile("|".join(_ESCAPES))
_ESCAPE_IN_MAIL = re.compile("|".join([*_ESCAPES, _IN_MAIL]))
_SIGNS = ("%", "&", "\\", "<", "\0", "\x1b", "** **", "E+1", "e+1")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}


def unescaped(text: str) -> str:
    """With one layer undone."""
    escape = _escape_in(text)
    return escape.sub(lambda found: _meaning(found[0]), text) if escape else text


def respelt(redacted: str, text: str) -> str:
    """`redacted` came of `unescaped(text)`. What it kept is given back as `text` spelt it."""
    plain, ends, ends_in_text = unescaped(text), [0], [0]
    for found in (_escape_in(text) or _ESCAPE).finditer(text):
        ends.append(ends[-1] + found.start() - ends_in_text[-1] + len(_meaning(found[0])))
        ends_in_text.append(found.end())

    def in_text(place: int) -> int:
        last = bisect_right(ends, place) - 1
        return ends_in_text[last] + place - ends[last]

    pieces, done = MARK.split(redacted), 0  # what was kept at even places, marks at odd ones
    for place in range(0, len(pieces), 2):
        start = plain.find(kept := pieces[place], done)
        if start < 0:
            break
        done = start + len(kept)
        spelt = text[in_text(start) : in_text(done)]
        pieces[place] = spelt if len(spelt) < 12 * len(kept) and _says(spelt, kept) else kept
    return "".join(pieces)


def _says(spelt: str, kept: str) -> bool:
    return kept in (spelt, unescaped(spelt), _ESCAPE_IN_MAIL.sub(lambda found: _meaning(found[0]), spelt))


def _escape_in(text: str) -> re.Pattern[str] | None:
    if "=" in text and _IS_MAIL.search(text):
        return _ESCAPE_IN_MAIL
    return _ESCAPE if not text.isascii() or any(sign in text for sign in _SIGNS) else None


def _meaning(escape: str) -> str:
    sign, kind = escape[0], escape[1:2]
    if sign in "< \0":  # markup between digits, or half a character of UTF-16
        return " " * (sign == " " or "> " in escape)
    if sign in "\x1b*":
        return " " * (sign == "*")
    if kind == ".":
        return f"{Decimal(escape):f}"
    if not kind:
        return _plain_form(sign)
    if sign == "&":
        return html.unescape(escape)
    if kind in "uU":
        return chr(int(escape[2:], 16))
    if sign == "\\" and kind != "x":
        return chr(int(escape[1:], 8)) if kind.isdigit() else _CONTROLS.get(kind, kind)
    data = bytes.fromhex(escape.replace("\\x", "").replace(sign, ""))
    return data.decode("latin-1" if len(data) == 1 else "utf-8", "replace")


def _plain_form(character: str) -> str:
    if character.isdigit():
        return str(unicodedata.digit(character))
    return "" if unicodedata.category(character) in ("Cf", "Mn", "Me") else unicodedata.normalize("NFKC", character)
