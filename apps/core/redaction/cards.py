"""Card numbers in text. One number in ten passes the Luhn check, so the looser its form, the more else must fit."""

import re
from collections.abc import Iterator
from functools import partial

from apps.core.redaction.marks import MASKED_CARD, MASKED_IBAN, REMOVED, IsSpared, masked

LENGTHS = range(13, 20)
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

ENOUGH_DIGITS = re.compile(rf"\d(?:{_GAP}?\d){{12}}|\d\*{{3}}")
_RUN = re.compile(r"\d{13,}")
_WHOLE_DIGEST = re.compile(_DIGEST)
_RUN_OR_DIGEST = re.compile(rf"(?P<digest>{_DIGEST})|{_RUN.pattern}")
_CHAIN = re.compile(rf"{_DONE}|(?P<chain>(?<!\d){_GROUP}(?:{_GAP}{_GROUP})++)")
_EVEN_CHAIN = re.compile(
    rf"{_DONE}|(?P<chain>(?<!\d)(?!\d{{11}}){_GROUP}(?P<gap>{_GAP}){_GROUP}"  # never from an RRN on
    rf"(?:(?P=gap){_GROUP}(?!(?!(?P=gap))[/:.,-]\d))*+)"
)
_GOES_ON = re.compile(r"[/:.,-]\d")

_COMMON_CARD = r"(?:2[2-7]|3[05]|[4-689]\d)\d{14}|3[47]\d{13}|3[0689]\d{12}"
_ISSUED = re.compile(rf"{_COMMON_CARD}|4\d{{12}}|(?:220|35\d|[4-6]\d\d)\d{{14,16}}|62\d{{12,13}}")
_INSIDE = re.compile(rf"(?=({_COMMON_CARD}))")
_TIMESTAMP = re.compile(
    r"(?:1[5-9]|20)\d{11}|1[5-8]\d{14}|1[5-9]\d{17}"  # Unix time in milli-, micro- and nanoseconds
    r"|20\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d[0-5]\d(?:\d{3})?"
)
_CARD_LABEL = re.compile(r"(?i)(?<![a-z])(?:pan|card|cc)[ _-]?(?:no|num|number)?[\W_]{0,6}\Z")
_OTHER_LABEL = re.compile(r"(?i)(?<![a-z])(?:[tm]id|rrn|stan|auth|invoice|batch|sn|serial|terminal)s?[\W_]{0,6}\Z")

_TRACK = re.compile(
    rf"(?:%?B?{MASKED_CARD}|%?B\d{{13,19}})\^[^^\n]{{0,40}}\^(?:[\w ]{{0,60}}\?|\w*(?: {{1,20}}\d{{4,}}+(?![-:./*]))*)"
    rf"|(?:;?{MASKED_CARD}|;\d{{13,19}}|(?<!\d)\d{{6}}\*{{3,}}+)(?:[=D]| = )\d{{4}}[\dA-F=]*\??",
    re.IGNORECASE,
)
_EXPIRY_AFTER = re.compile(
    rf"({MASKED_CARD}[\s,;|]{{1,3}})(?:0[1-9]|1[0-2])[/|-](?:20)?\d\d(?![/.:-]?\d)"
    r"(?:[\s,;|]{1,3}\d{3,4}(?![/.:,*-]?[\d*]))?"
)
_DOUBLED = str.maketrans("0123456789", "0246813579")


def passes_luhn(digits: str) -> bool:
    return (sum((digits[::-2] + digits[-2::-2].translate(_DOUBLED)).encode()) - ord("0") * len(digits)) % 10 == 0


def is_digest(text: str) -> bool:
    """A real one has most of the six letters; a padded card number or a track has two or three."""
    return bool(_WHOLE_DIGEST.fullmatch(text)) and len(set(text.lower()) & set("abcdef")) > 3


def mask_plain_cards(text: str, is_spared: IsSpared) -> str:
    """Those written in one run or grouped as on a card, and the tracks that they begin."""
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
    return _EXPIRY_AFTER.sub(rf"\1{REMOVED}", "".join([*pieces, text[done:]]))


def mask_card_field(value: str) -> str:
    """Whatever a card number's own field holds, it shows ten digits at most."""
    digits = _digits(value)
    return masked(digits[:6] + "*" * value.count("*") + digits[6:], 6) if len(digits) > 10 else value


def _digits(text: str) -> str:
    return text if text.isascii() and text.isdigit() else "".join(str(int(c)) for c in text if c.isdecimal())


def _follows(label: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(label.search(found.string, max(0, found.start() - LABEL_REACH), found.start()))


def _is_card(digits: str) -> bool:
    unpadded = digits.lstrip("0")
    return len(unpadded) in LENGTHS and passes_luhn(unpadded) and not _TIMESTAMP.fullmatch(digits)


def _holds_card(digits: str) -> bool:
    """As when an expiry, a CVV or a tag is run together with it."""
    if len(digits) <= 16 or _TIMESTAMP.fullmatch(digits):
        return False
    at_the_ends = (part for length in LENGTHS for part in (digits[:length], digits[-length:]) if len(digits) > 19)
    return any(map(passes_luhn, [*_INSIDE.findall(digits), *filter(_ISSUED.fullmatch, at_the_ends)]))


def _mask_run(is_spared: IsSpared, found: re.Match[str]) -> str:
    if found.lastgroup == "digest":
        return found[0] if is_digest(found[0]) else _RUN.sub(partial(_mask_run, is_spared), found[0])
    digits = _digits(found[0])
    if len(digits) in LENGTHS and _is_card(digits):
        hidden = masked(digits, 6)
    elif _holds_card(digits):
        hidden = _first_six(digits)
    elif len(digits) in LENGTHS and _follows(_CARD_LABEL, found):
        hidden = masked(digits, 6)  # mistyped, and one digit from a real one
    else:
        return found[0]
    return found[0] if is_spared(found[0], *_words_around(found)) else hidden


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
            if may_begin_amount_or_date and (has_shorter_reading or not _ISSUED.fullmatch(digits)):
                continue
            if _is_card(digits) and not digits.startswith(("0", "19", "20")):  # padded counters, and years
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
    is_labelled = _follows(_CARD_LABEL, found)
    is_version = found["gap"] == "." and len(set(sizes[:-1])) > 1
    if not is_labelled and (is_version or _follows(_OTHER_LABEL, found)):
        return None
    if _ISSUED.fullmatch(digits) and passes_luhn(digits):
        return masked(digits, 6)
    is_byte_dump = set(sizes[1:-1]) in ({1}, {2}) and found["gap"] != ","
    before_expiry = ("".join(groups[:-count]) for count in (1, 2) if set(sizes[-count:]) <= {3, 4})
    if (is_byte_dump and _holds_card(digits)) or any(map(passes_luhn, filter(_ISSUED.fullmatch, before_expiry))):
        return _first_six(digits)
    return masked(digits, 6) if is_labelled and len(digits) in LENGTHS else None


def _first_six(digits: str) -> str:
    """For a card number among other digits, where the last four may be its expiry."""
    return digits[:6].ljust(len(digits), "*")
