"""Card numbers in text. One number in ten passes the Luhn check, so the looser its form, the more else must fit."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from apps.core.redaction.marks import MASKED_CARD, MASKED_IBAN, REMOVED, IsSpared, masked
from apps.core.redaction.numbers import (
    LENGTHS,
    holds_card,
    is_acquirer_reference,
    is_card,
    is_common_card,
    is_decimal,
    is_issued,
    passes_luhn,
)
from apps.core.redaction.shapes import classes

USUAL_GROUPINGS = frozenset(
    [(4, 4, 4, last) for last in range(1, 8)]
    + [(4, 4, 4, 4, last) for last in range(1, 4)]
    + [(4, 4, 5), (4, 3, 3, 3), (4, 5, 6), (4, 6, 4), (4, 6, 5), (4, 4, 4, 3, 4)]
)
LONGEST_IDENTIFIER = 32
LABEL_REACH = 24

_GAP = r"(?:(?!\.\s)[\s\-._/+\u00ad\u00b7\u200b-\u2015\u2022\u2060\u2212\u30fb\ufeff\uff0d]{1,3}|,)"
_GROUP = r"(?!\d{6}\*{3})\d{1,13}+(?!\d)"
_DONE = rf"(?:{MASKED_CARD}|{MASKED_IBAN})(?!\d)"
_HEX = "[0-9a-fA-F]"
_DIGEST = rf"(?<!{_HEX})(?:{_HEX}{{64}}|{_HEX}{{40}}|{_HEX}{{32}})(?!{_HEX})"

_ENOUGH_DIGITS = re.compile(rf"\d(?:{_GAP}?\d){{12}}|\d\*{{3}}|\d{{4}}(\D{{1,40}}+)\d{{4,6}}\1\d{{4}}")
_CLASSES = classes(d="[0-9]", g=r"[\s\-._/+,\x1c-\x1f]", a="[A-Za-z]")
_FOURS_IN_CLASSES = re.compile(rb"dddd([^d]{1,40}+)d{4,6}\1dddd")
_RUN = re.compile(r"\d{13,}")
_WHOLE_DIGEST = re.compile(_DIGEST)
_RUN_OR_DIGEST = re.compile(rf"(?P<digest>{_DIGEST})|{_RUN.pattern}")
_CHAIN = re.compile(rf"{_DONE}|(?P<chain>(?<!\d){_GROUP}(?:{_GAP}{_GROUP})++)")
_EVEN_CHAIN = re.compile(
    rf"{_DONE}|(?P<chain>(?<!\d)(?!\d{{11}}){_GROUP}(?P<gap>{_GAP}){_GROUP}"  # never from an RRN on
    rf"(?:(?P=gap){_GROUP}(?!(?!(?P=gap))[/:.,-]\d))*+)"
)
_HEX_CELLS = re.compile(rf"\b{_HEX}{{2}} (?:\d[a-fA-F]|[a-fA-F]{_HEX}) ")
_GOES_ON = re.compile(r"[/:.,-]\d")

_CARD_WORDS = (
    r"(?i:(?<![a-z])(?:pan|(?:credit|debit|master)?card|cc|visa|amex)"
    r"[ _-]?(?:no|nr|num|number)?(?: is| was)?[\W_]{0,6})"
)
_CARD_LABEL = re.compile(rf"{_CARD_WORDS}\Z")
_REFERENCE_LABEL = re.compile(r"(?i)(?<![a-z])(?:arn|ard|ref|reference)s?(?:[ _-]?(?:no|number))?[\W_]{0,6}\Z")
_WHOLE_PART = re.compile(r"(?<![\w.])\d{1,12}\.\Z")
_LABELLED = re.compile(rf"({_CARD_WORDS})(\d++(?:[^\w*]{{1,3}}+\d++(?!\*{{3}})){{1,18}})")
_SPLIT = re.compile(r"(?<![\d*])(?<!\d[/:.,-])(\d{1,15}+)(?:\s{1,2}|-)(\d{1,15}+)(?![/:.,-]\d|\*{3}|\d)")
_ANY_GAP = r"(?:</?[a-z]{1,6} ?/?>|[^\w*]|_){1,12}+|[*xX]"
_FOURS = re.compile(rf"(?<![\d*])\d{{4}}(?P<gap>{_ANY_GAP})\d{{4,6}}+(?:(?P=gap)\d{{1,5}}+(?!\d|\*\*))++")
OTHER_LABEL = re.compile(r"(?i)(?<![a-z])(?:[tm]id|rrn|stan|auth|invoice|batch|sn|serial|terminal)s?[\W_]{0,6}\Z")
LINE_BREAK = r"[ \t]{0,8}+[\\-]?\r?\n[ \t>|]{0,40}+"
_WRAPPED = re.compile(rf"(?<![\d*])(?<!\d[/:.,])\d++(?:(?:[ -]?{LINE_BREAK}[ -]?|[ -])\d++(?![/:.,]\d|\*))++")
_BREAK_IN_DIGITS = re.compile(rf"\d[ -]?{LINE_BREAK}[ -]?\d")

_TRACK = re.compile(
    rf"(?:%?B?{MASKED_CARD}|%?B\d{{13,19}})\^[^^\n]{{0,40}}\^(?:[\w ]{{0,60}}\?|\w*(?: {{1,20}}\d{{4,}}+(?![-:./*]))*)"
    rf"|(?:;?{MASKED_CARD}|;\d{{13,19}}|(?<!\d)\d{{6}}\*{{3,}}+)(?:[=D]| = )\d{{4}}[\dA-F=]*\??",
    re.IGNORECASE,
)
_EXPIRY_AFTER = re.compile(
    rf"({MASKED_CARD}[\s,;|]{{1,3}})(?:0[1-9]|1[0-2])[/|-](?:20)?\d\d(?![/.:-]?\d)"
    r"(?:[\s,;|]{1,3}\d{3,4}(?![/.:,*-]?[\d*]))?"
)


def is_digest(text: str) -> bool:
    """A real one has most of the six letters; a padded card number or a track has two or three."""
    return bool(_WHOLE_DIGEST.fullmatch(text)) and len(set(text.lower()) & set("abcdef")) > 3


def mask_plain_cards(text: str, is_spared: IsSpared) -> str:
    """Those written in one run or grouped as on a card, and the tracks that they begin."""
    text = _SPLIT.sub(partial(_mask_split, is_spared), text)
    text = _RUN_OR_DIGEST.sub(partial(_mask_run, is_spared), text)
    text = _CHAIN.sub(partial(_mask_usual_groups, is_spared), text)
    return _TRACK.sub(REMOVED, text)


def mask_odd_cards(text: str, is_spared: IsSpared) -> str:
    """Those grouped in any other way, and the expiry and CVV that follow a card with no label."""
    pieces, done = [], 0
    for found in _even_chains(text):
        hidden = _without_odd_card(found) if found.start() >= done and len(found[0]) > 13 else None
        if hidden and not is_spared(found[0], *_words_around(found)):
            pieces += [text[done : found.start()], hidden]
            done = found.end()
    text = _FOURS.sub(partial(_mask_fours, is_spared), "".join([*pieces, text[done:]]))
    return _EXPIRY_AFTER.sub(rf"\1{REMOVED}", text) if "***" in text else text


def mask_wrapped_cards(text: str, is_spared: IsSpared) -> str:
    """Those that a mail or a narrow log broke at the end of a line, whatever indents or quotes the next."""
    if not _BREAK_IN_DIGITS.search(text):
        return text
    hidden = _WRAPPED.sub(partial(_mask_wrapped, is_spared), text)
    return text if hidden == text else _TRACK.sub(REMOVED, hidden)


def has_enough_digits(text: str) -> bool:
    if not text.isascii():
        return bool(_ENOUGH_DIGITS.search(text))
    shape = text.encode().translate(_CLASSES)
    may_have = b"d" * 13 in shape.replace(b"g", b"") or b"d***" in shape or _FOURS_IN_CLASSES.search(shape)
    return bool(may_have and _ENOUGH_DIGITS.search(text))


def may_have_label(lower: str) -> bool:
    return "card" in lower or "pan" in lower or "cc" in lower or "visa" in lower or "amex" in lower


def mask_labelled_cards(text: str, is_spared: IsSpared) -> str:
    """After a label, a number may be broken anywhere and by anything."""
    return _LABELLED.sub(partial(_mask_labelled, is_spared), text)


def mask_card_field(value: str) -> str:
    """Whatever a card number's own field holds, it shows ten digits at most."""
    digits = _digits(value)
    return masked(digits[:6] + "*" * value.count("*") + digits[6:], 6) if len(digits) > 10 else value


def _digits(text: str) -> str:
    return text if text.isascii() and text.isdigit() else "".join(str(int(c)) for c in text if c.isdecimal())


def follows(label: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(label.search(found.string, max(0, found.start() - LABEL_REACH), found.start()))


def _mask_run(is_spared: IsSpared, found: re.Match[str]) -> str:
    if found.lastgroup == "digest":
        return found[0] if is_digest(found[0]) else _RUN.sub(partial(_mask_run, is_spared), found[0])
    digits = _digits(found[0])
    if _is_other_number(digits, found):
        return found[0]
    if len(digits) in LENGTHS and is_card(digits):
        hidden = masked(digits, 6)
    elif holds_card(digits):
        hidden = first_six(digits)
    elif len(digits) in LENGTHS and follows(_CARD_LABEL, found):
        hidden = masked(digits, 6)  # mistyped, and one digit from a real one
    else:
        return found[0]
    return found[0] if is_spared(found[0], *_words_around(found)) else hidden


def _is_other_number(digits: str, found: re.Match[str]) -> bool:
    """An acquirer's reference, or a decimal's fraction."""
    start = found.start()
    if found.string[start - 1 : start] == "." and (
        whole := _WHOLE_PART.search(found.string, max(0, start - 14), start)
    ):
        begins_track = found.string[found.end() : found.end() + 1] in ("=", "^", "D")
        return is_decimal(_digits(whole[0]), digits) and not begins_track and not follows(_CARD_LABEL, whole)
    if len(digits) != 23 or follows(_CARD_LABEL, found):
        return False
    return is_acquirer_reference(digits, is_labelled=follows(_REFERENCE_LABEL, found))


def _mask_labelled(is_spared: IsSpared, found: re.Match[str]) -> str:
    parts = re.split(r"(\D+)", found[2])  # groups of digits at even places, gaps at odd ones
    if len(parts[0]) in LENGTHS and is_card(_digits(parts[0])):
        return found[0]  # whole, and followed by something else
    readings = ["".join(parts[:end]) for end in range(len(parts), 2, -2)]
    cards = [written for written in readings if is_issued(digits := _digits(written)) and passes_luhn(digits)]
    written = next((each for each in cards if is_common_card(_digits(each))), cards[0] if cards else "")
    if not written or is_spared(written):
        return found[0]
    return found[1] + masked(_digits(written), 6) + found[2][len(written) :]


def _mask_split(is_spared: IsSpared, found: re.Match[str]) -> str:
    """One stray space or line break, so near an end that the longer part is no group of a chain."""
    longer = max(found[1], found[2], key=len)
    if len(longer) < 11 or not is_common_card(digits := _digits(found[1] + found[2])):
        return found[0]
    return found[0] if follows(OTHER_LABEL, found) or is_spared(longer, found[0]) else masked(digits, 6)


def _mask_wrapped(is_spared: IsSpared, found: re.Match[str]) -> str:
    if "\n" not in found[0]:
        return found[0]
    parts = re.split(r"(\D+)", found[0])  # groups of digits at even places, gaps at odd ones
    # A column of numbers is no broken one, and a label such as RRN says what the first is.
    before = found.string[max(0, found.start() - LABEL_REACH * 2) : found.start()].rpartition("\n")[2]
    if len({len(group) for group in parts[::2]}) == 1 and len(parts[0]) > 4 and not any(map(str.isalpha, before)):
        return found[0]
    first = 2 * follows(OTHER_LABEL, found)
    while first < len(parts):
        for last in range(first + 2, min(first + 32, len(parts)), 2):
            span, begins_date = parts[first : last + 1], parts[last + 1 : last + 2] == ["-"]
            if not begins_date and _is_wrapped_card(span) and not is_spared(max(span[::2], key=len)):
                parts[first : last + 1] = [masked(_digits("".join(span)), 6), *[""] * (last - first)]
                first = last
                break
        first += 2
    return "".join(parts)


def _is_wrapped_card(parts: list[str]) -> bool:
    """Whole or grouped as on a card, once its lines are joined. A break may have taken the place of a gap."""
    groups, gaps = parts[::2], parts[1::2]
    ends = list(accumulate(map(len, groups)))
    if ends[-1] not in LENGTHS or not any("\n" in gap for gap in gaps):
        return False
    spaced = {end for end, gap in zip(ends, gaps, strict=False) if "\n" not in gap}
    layouts = (set(accumulate(sizes)) for sizes in USUAL_GROUPINGS if sum(sizes) == ends[-1])
    fits = not spaced or any(spaced <= layout <= set(ends) for layout in layouts)
    return fits and is_common_card(_digits("".join(groups)))


def _mask_fours(is_spared: IsSpared, found: re.Match[str]) -> str:
    groups = found[0].split(found["gap"])
    digits = _digits("".join(groups))
    is_one = (
        tuple(map(len, groups)) in USUAL_GROUPINGS
        and is_issued(digits)
        and passes_luhn(digits)
        and not follows(OTHER_LABEL, found)
    )
    return masked(digits, 6) if is_one and not is_spared(found[0], *_words_around(found)) else found[0]


def _words_around(found: re.Match[str]) -> Iterator[str]:
    """A serial number may have letters and dashes beside its digits."""
    before = found.string[max(0, found.start() - LONGEST_IDENTIFIER) : found.start()][::-1]
    after = found.string[found.end() : found.end() + LONGEST_IDENTIFIER]
    for word in (r"[A-Za-z0-9]*", r"[A-Za-z0-9-]*"):
        start, end = (re.findall(word, side)[0] for side in (before, after))
        yield start[::-1] + found[0] + end


def _mask_usual_groups(is_spared: IsSpared, found: re.Match[str]) -> str:
    if not found["chain"] or len(found[0]) < 15:
        return found[0]
    parts = re.split(r"(\D+)", found[0])  # groups of digits at even places, gaps at odd ones
    spans: list[tuple[int, int]] = []
    for first, last in _grouped_cards(parts, bool(_GOES_ON.match(found.string, found.end()))):
        # Either of two readings that overlap may be the card, so they are masked as one.
        if spans and first <= spans[-1][1]:
            first, last = spans[-1][0], max(last, spans.pop()[1])
        spans.append((first, last))
    for first, last in spans:
        written = "".join(parts[first : last + 1])
        if not is_spared(written, *(_words_around(found) if written == found[0] else ())):
            digits = _digits(written)
            hidden = masked(digits, 6) if len(digits) in LENGTHS else f"{digits[:6]}{'*' * 9}{digits[-4:]}"
            parts[first : last + 1] = [hidden, *[""] * (last - first)]
    return "".join(parts)


def _grouped_cards(parts: list[str], goes_on: bool) -> Iterator[tuple[int, int]]:
    for first in (place for place in range(0, len(parts), 2) if len(parts[place]) == 4):
        has_shorter_reading = False
        for last in range(first + 4, min(first + 9, len(parts)), 2):
            groups, gaps = parts[first : last + 1 : 2], set(parts[first + 1 : last : 2])
            if tuple(map(len, groups)) not in USUAL_GROUPINGS:
                continue
            digits = _digits("".join(groups))
            gap_after = parts[last + 1] if last + 1 < len(parts) else ":" * goes_on
            may_begin_amount_or_date = len(groups[-1]) < 4 and (len(gaps) > 1 or gap_after in set("/:.,-") - gaps)
            if may_begin_amount_or_date and (has_shorter_reading or not is_issued(digits)):
                continue
            if is_card(digits) and not digits.startswith(("0", "19", "20")):  # padded counters, and years
                has_shorter_reading = True
                yield first, last


def _even_chains(text: str) -> Iterator[re.Match[str]]:
    """Groups with one separator throughout. Where it changes, the group between may belong to either side."""
    for found in _EVEN_CHAIN.finditer(text):
        if found["chain"]:
            yield found
            last_group = found.start() + found[0].rindex(found["gap"]) + len(found["gap"])
            if (following := _EVEN_CHAIN.match(text, last_group)) and following["chain"]:
                yield following


def _without_odd_card(found: re.Match[str]) -> str | None:
    groups = [_digits(group) for group in found[0].split(found["gap"])]
    digits, sizes = "".join(groups), [len(group) for group in groups]
    is_labelled = follows(_CARD_LABEL, found)
    is_version = found["gap"] == "." and len(set(sizes[:-1])) > 1
    is_fraction = found["gap"] == "." and len(sizes) == 2 and sizes[0] < 8
    follows_point = sizes[0] > 4 and bool(_WHOLE_PART.search(found.string, max(0, found.start() - 14), found.start()))
    if not is_labelled and (is_version or is_fraction or follows_point or follows(OTHER_LABEL, found)):
        return None
    if is_issued(digits) and passes_luhn(digits):
        return masked(digits, 6)
    is_byte_dump = set(sizes[1:-1]) in ({1}, {2}) and found["gap"] != "," and not _is_in_hex_row(found)
    before_expiry = ("".join(groups[:-count]) for count in (1, 2) if set(sizes[-count:]) <= {3, 4})
    if (is_byte_dump and holds_card(digits)) or any(map(passes_luhn, filter(is_issued, before_expiry))):
        return first_six(digits)
    return masked(digits, 6) if is_labelled and len(digits) in LENGTHS else None


def _is_in_hex_row(found: re.Match[str]) -> bool:
    """Such a row has been judged already, as a dump."""
    return bool(_HEX_CELLS.search(found.string, max(0, found.start() - 7), found.start() + 3))


def first_six(digits: str) -> str:
    """For a card number among other digits, where the last four may be its expiry."""
    return digits[:6].ljust(len(digits), "*")
