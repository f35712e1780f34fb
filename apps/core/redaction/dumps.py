"""Hex dumps. A number runs across their lines and shows in two columns, so one that may hold any is removed whole."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from apps.core.redaction import numbers
from apps.core.redaction.cards import is_digest
from apps.core.redaction.encoded import is_secret_data
from apps.core.redaction.marks import REMOVED, HoldsSecret, IsSpared
from apps.core.redaction.shapes import ascii_of, classes

FEWEST_BYTES = 7  # a packed card number

_H = "[0-9A-Fa-f]"
_CELL = rf"(?:0[xX])?{_H}{{2}}(?![\w*])"
_NEXT_CELL = rf"(?:,?[ \t]{{1,3}}+(?:[-|] {{1,2}})?|[,-]){_CELL}"
_GROUPS = rf"(?:{_H}{{2}}){{2,}}+(?![\w*]|[/:.,-]\w)(?: {{1,2}}(?:{_H}{{2}})++(?![\w*]|[/:.,-]\w))*+"
_OFFSET = rf"(?:\A[ \t]*+[\[|]?|(?<![\w.:/-])\[?(?=0))(?:0[xX])?(?P<offset>{_H}{{3,8}}+|{_H}{{1,2}}+(?=:|  ))"
_AFTER_OFFSET = r"(?:h?[:\]|)][ \t]{0,4}+|h?[ \t]{1,4}+(?:[-|:] {1,2})?)"
_START = r"(?<![\w.*/-])(?<!\d:)"
# The first of these that a line holds is its row.
_ROWS = [
    re.compile(rf"{_OFFSET}{_AFTER_OFFSET}(?P<cells>{_CELL}(?![:/.]\d)(?:{_NEXT_CELL})*+)"),
    re.compile(rf"{_START}(?P<cells>{_CELL}(?:(?!-){_NEXT_CELL}(?:{_NEXT_CELL}){{2,}}+|(?:[:-]{_CELL}){{5,}}+))"),
    re.compile(rf"\A[ \t]*+(?P<cells>{_CELL}(?:{_NEXT_CELL})*+)(?=,?\s*\Z|  | ?\|)"),
    re.compile(rf"{_OFFSET}(?:h? ?[:\]|][ \t]{{1,4}}+| {{2,4}}+|\t|(?<={_H}{{7}})(?<!{_H}{{8}}) )(?P<cells>{_GROUPS})"),
]
_BARE_GROUPS = re.compile(rf"{_START}(?P<cells>{_GROUPS})")
_ENDS_ROW = re.compile(r"[\s\"'\]>]*+\Z|  | ?\|")
_SPACED_ROWS = 3
_CELLS = re.compile(rf"(?:0[xX])?({_H}+)")
_LINE = re.compile(r"[^\r\n]+")
_HALF_MASKED = re.compile(rf"(?:\A|\s)(?:{_H}{{2}} ?){{2}}.{{0,100}}?\d\*{{3}}")

_TEXT_DIGITS = re.compile(rb"(?:[0-9][ \0-]?){6}|[\xf0-\xf9]{6}")
_PACKED_DIGITS = re.compile(r"[2-9]\d{12}")
_NOT_WORDS = re.compile(rb"[^\t\n\r -~]|[0-9]{2}")

_CLASSES = classes(h=_H, s=r"[ \t,]", n=r"[\r\n]", c="[:-]", x="[xX]", w=r"\w")
_IN_ONE_LINE = re.compile(rb"shh(?:ss?hh(?:ss?hh)|hh(?:hhhh)?(?:shhhh(?:hhhh)?){2})(?![hw])|shxhhss?hx")
_OVER_LINES = re.compile(rb"ns*+[\[|]?(?:hx)?h++(?:[sn\]|]|cs|\Z)")
_LIKE_ROWS = (b"hhhhhhhhn", b"hhhhhhhhss", b"shhhhshhhh", b"shhshhshh")


class Row(NamedTuple):
    start: int  # in the text, of its offset or else its first byte
    end: int  # of its last byte, or of the line if that is the text column
    line_end: int
    offset: str
    digits: str
    is_spaced: bool  # byte by byte
    is_marked_hex: bool  # each cell begins with 0x


def remove_dumps(text: str, holds_secret: HoldsSecret, is_spared: IsSpared) -> str:
    shape = ascii_of(text).translate(_CLASSES)
    has_rows = "\n" in text and (_OVER_LINES.search(shape) or any(part in shape for part in _LIKE_ROWS))
    if not (has_rows or b"hhchhchhchhchh" in shape or _IN_ONE_LINE.search(shape)):
        return text
    pieces, done = [], 0
    for rows in _dumps(text):
        if _may_hold_secret(rows, holds_secret) and not is_spared(*{rows[0].digits, rows[-1].digits}):
            is_table = len(rows) > 1 or rows[0].offset
            pieces += [text[done : rows[0].start], REMOVED]
            done = rows[-1].line_end if is_table else rows[0].end
    return "".join([*pieces, text[done:]])


def _dumps(text: str) -> Iterator[list[Row]]:
    """The rows of each run of lines that have one."""
    rows: list[Row] = []
    column = 0
    for line in _LINE.finditer(text):
        row = _row(line)
        if rows and not row and (rest := _LINE.match(text, line.start() + column, line.end())):
            row = _row(rest)  # the last row may be too short to tell, but it starts where the others do
        if rows and rows[-1].is_spaced and not (row and row.is_spaced) and _HALF_MASKED.search(line[0][:200]):
            rows[-1] = rows[-1]._replace(line_end=line.end())  # whoever masked a part of it left the rest
            continue
        if rows and not (row and _continues(rows[-1], row)):
            yield rows
            rows = []
        if row:
            rows.append(row)
            column = row.start - line.start()
    if rows:
        yield rows


def _continues(last: Row, row: Row) -> bool:
    return last.is_spaced == row.is_spaced or len(row.digits) == 2 or bool(last.offset and row.offset)


def _row(line: re.Match[str]) -> Row | None:
    kind, found = next(((kind, found) for kind, found in enumerate(_readings(line[0])) if found), (0, None))
    if not found:
        return None
    offset, cells, rest = found.groupdict().get("offset") or "", _CELLS.findall(found["cells"]), line[0][found.end() :]
    # A text column of digits looks like more bytes, and then the bytes before it may look like an offset.
    if offset and len(offset) % 2 == 0 and _is_text_of([offset], found["cells"]):
        offset, cells, kind = "", [offset], len(_ROWS) if len(offset) > 2 else 0
    for count in (1, 2):
        if len(cells) > count and _is_text_of(cells[:-count], " ".join(cells[-count:])):
            del cells[-count:]
            break
    digits = "".join(cells)
    has_more = _text_column(digits[:16]).strip(". ")[:4] in rest or _ROWS[1].search(rest)
    end = line.end() if has_more and rest.startswith(("  ", " |")) else line.start() + found.end()
    is_marked_hex = found["cells"].startswith(("0x", "0X"))
    return Row(line.start() + found.start(), end, line.end(), offset, digits, kind < _SPACED_ROWS, is_marked_hex)


def _is_text_of(cells: list[str], start: str) -> bool:
    return _text_column("".join(cells)).strip().startswith(start)


def _readings(line: str) -> Iterator[re.Match[str] | None]:
    yield from (pattern.search(line) for pattern in _ROWS)
    for found in _BARE_GROUPS.finditer(line):
        if _ENDS_ROW.match(line, found.end()):
            yield found
        elif "  " in found[0]:  # it ran on into the text column
            yield _BARE_GROUPS.match(line, found.start(), line.rindex("  ", 0, found.end()))


def _text_column(digits: str) -> str:
    return re.sub(rb"[^ -~]", b".", bytes.fromhex(digits)).decode()


def _may_hold_secret(rows: list[Row], holds_secret: HoldsSecret) -> bool:
    """The plainer it is that these lines are a dump, the less it takes."""
    digits = "".join(row.digits for row in rows)
    data = bytes.fromhex(digits)
    if len(data) < FEWEST_BYTES or (len(rows) == 1 and not rows[0].is_spaced and not rows[0].offset and len(data) < 13):
        return False
    if all(is_digest(row.digits) for row in rows) and not rows[0].is_spaced and not rows[0].offset:
        return False
    if len(rows) == 1 and rows[0].offset.startswith("0"):
        return bool(_NOT_WORDS.search(data)) or is_secret_data(data, holds_secret)  # the other rows may be logged apart
    if _offsets_advance(rows) or (rows[0].is_spaced and (len(rows) > 1 or len(data) > 12) and not digits.isdigit()):
        is_packed = _PACKED_DIGITS.search(digits) and _NOT_WORDS.search(data)
        return bool(_TEXT_DIGITS.search(data) or is_packed) or is_secret_data(data, holds_secret)
    is_wrapped = len(rows) > 1 and len({len(row.digits) for row in rows[1:-1] or rows[:1]}) == 1
    is_hex = rows[0].is_marked_hex or not digits.isdigit()
    if (rows[0].is_spaced and len(rows) > 1) or (is_hex and (is_wrapped or rows[0].is_spaced)):
        runs = re.findall(r"\d{13,}", digits)
        if any(numbers.holds_card(run) or numbers.is_common_card(run) for run in runs):
            return True
    return bool(_TEXT_DIGITS.search(data) or not digits.isdigit()) and is_secret_data(data, holds_secret)


def _offsets_advance(rows: list[Row]) -> bool:
    """By a row's bytes, counted in hexadecimal, decimal or octal."""
    for row, following in pairwise(rows[:4]):
        for base, digits in ((16, _H), (10, "[0-9]"), (8, "[0-7]")):
            are_numbers = row.offset and following.offset and re.fullmatch(f"{digits}+", row.offset + following.offset)
            if are_numbers and int(following.offset, base) - int(row.offset, base) == len(row.digits) // 2:
                return True
    return False
