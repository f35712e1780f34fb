"""A long run of digits, such as a payment message, that was broken at the ends of lines.

Almost any long run has sixteen digits that pass the Luhn check, and so has a column of identifiers once it is joined.
Only the layout tells them apart.
"""

import re
from functools import partial

from apps.core.redaction.cards import LINE_BREAK, OTHER_LABEL, first_six, follows, is_digest
from apps.core.redaction.marks import IsSpared
from apps.core.redaction.numbers import holds_card, is_common_card, is_issued, passes_luhn

IDENTIFIER_WIDTHS = {*range(1, 16), 23}  # up to a MID's, and an acquirer reference's
LOST_ZEROS = 2  # by which a spreadsheet may have shortened one of a column
NARROWEST_PAGE = 16
LINE_REACH = 1000

_RUN = re.compile(rf"(?<![0-9*])(?<![0-9][/:.,])[0-9]++(?:{LINE_BREAK}[0-9]++(?![/:.,-][0-9]|\*))++")
_DIGITS = re.compile("[0-9]+")
_LEADING = re.compile(r"[ \t>|]*+([0-9]*+)")


def mask_wrapped_runs(text: str, is_spared: IsSpared) -> str:
    return _RUN.sub(partial(_mask, is_spared), text)


def _mask(is_spared: IsSpared, found: re.Match[str]) -> str:
    pieces = _DIGITS.findall(found[0])
    digits = "".join(pieces)
    if is_common_card(digits):
        return found[0]  # it has a rule of its own, which keeps its last four
    if all(is_common_card(piece) or len(piece) < 7 for piece in pieces) and max(map(len, pieces)) >= 7:
        return found[0]  # whole, with an expiry or a count on the next line
    has_card = holds_card(digits) or (is_issued(digits) and passes_luhn(digits))
    is_secret = has_card and not follows(OTHER_LABEL, found) and _is_wrapped(found, list(map(len, pieces)))
    return first_six(digits) if is_secret and not is_spared(*pieces) else found[0]


def _is_wrapped(found: re.Match[str], sizes: list[int]) -> bool:
    before = found.string[max(0, found.start() - LINE_REACH) : found.start()].rpartition("\n")[2]
    after = found.string[found.end() : found.end() + LINE_REACH].partition("\n")[0].rstrip()
    first, second, *_ = (line.rstrip() for line in f"{before}{found[0]}{after}".split("\n"))
    head, *middle, tail = sizes
    width = max(middle, default=head)
    if before.strip(" \t>|") and not middle:
        is_column = head == tail and head in IDENTIFIER_WIDTHS
        return len(first) >= NARROWEST_PAGE and not is_column and not _are_rows(first, second, head, tail)
    if len(set(middle)) > 1 or max(head, tail) > width:
        return False
    fills_its_line = head < width and len(first) == len(second)
    ends_short = head == width and tail < width - LOST_ZEROS and not after
    return width not in IDENTIFIER_WIDTHS or fills_its_line or ends_short


def _are_rows(first: str, second: str, head: int, tail: int) -> bool:
    """Of a table or a log: both begin with as many digits, or end with as many, or the first in a checksum."""

    def leading(line: str) -> int:
        found = _LEADING.match(line)
        return len(found[1]) if found else 0

    ends_alike = leading(second[::-1]) == head and not second.strip(" \t>|").isdigit()
    return leading(first) == tail or ends_alike or any(map(is_digest, first.split()[-1:]))
