"""Times of day, as an offset from midnight, and the named parts of a day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.text import Span

HOUR, HALF_DAY, DAY = timedelta(hours=1), timedelta(hours=12), timedelta(days=1)
PARTS = {
    r"early (?:hours|morning)|small hours|(?:before |at )?dawn": (0, 9),
    r"(?<!good )mornings?|(?<=¤ )am": (0, 12),
    r"lunch(?: ?time)?": (11, 15),
    r"(?<!good )afternoons?|(?<=¤ )pm": (12, 18),
    r"(?<!good )evenings?": (17, 24),
    r"(?<!good )(?!overnight (?:recon|settle|batch|run|job|eod))(?:over|to)?nights?": (18, 30),
}
PART_PATTERNS = {re.compile(rf"\b(?:{pattern})\b"): hours for pattern, hours in PARTS.items()}
NAMED = {"noon": 12, "midday": 12, "midnight": 0}
FRACTIONS = {"half past": 30, "quarter past": 15, "quarter to": -15}

CLOCK = (
    r"(?:(?:12 ?)?(?:noon|midday|midnight)|(?:(?:half past|quarter past|quarter to) )?"
    r"(?:\d\d?(?:[:.h]\d\d(?::\d\d(?:\.\d{1,6})?)?)?|\d{3,4})(?: ?(?:[ap]\.?m\b\.?|o'? ?clock|hrs|h\b)"
    r"|(?<=\d{4}) hours|[ap]\b)?)"
)
ENDS = (
    r"(?:-?ish)?(?![^\W_]|[:.]\d|(?<!:\d\d)(?<![ap]m) ?(?:%|percent|terminals|devices|merchants|times|of |days"
    r"|hours|min|sites"
    r"|hits|payments))"
)
RANGE = re.compile(
    rf"(?<!\w)(?<!\d[:.])(?P<first>{CLOCK})(?: ?¤+)? ?(?P<joint>--?|~|to|and|&|till?|until|through|\.\.) ?(?:about "
    rf"|around )?(?P<last>{CLOCK}){ENDS}"
)
SINGLE = re.compile(rf"(?<!\w)(?<!\d[:.])(?P<first>{CLOCK}){ENDS}")
PIECES = re.compile(r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d))?(?::(?P<second>\d\d)[.\d]*)?(?!\d) ?(?P<half>[ap])?")
ITS_PART = re.compile(r" (?:<day> |in the |at )?")
MARKED = re.compile(r"[a-z:]")
BY_THE_CLOCK = r"at|around|about|approx\.?|approximately|roughly|circa|~|@|since|after|before|until|till?|by|from"


@dataclass
class Clock:
    span: Span
    offset: timedelta
    half: str  # "a" or "p" if said, "24" if it cannot be a 12-hour time, "bare" for a lone hour, else ""


@dataclass
class Part:
    span: Span
    start: timedelta
    end: timedelta


def read_parts(draft: Draft) -> list[Part]:
    parts = []
    for pattern, (start, end) in PART_PATTERNS.items():
        for match in draft.text.find(pattern):
            greeting = match.start() == 0 and draft.text.precedes(r"[,!.]", match.span())
            greeting |= draft.text.precedes(r"(?:all|team|guys|folks|everyone)[,!.:]", match.span())
            if not (
                greeting
                or draft.text.follows("many|which", match.span())
                or draft.text.precedes("shifts?", match.span())
            ):
                parts.append(Part(match.span(), start * HOUR, end * HOUR))
                draft.text.take(match.span(), "part")
    return sorted(parts, key=lambda part: part.span)


def read_clocks(draft: Draft, part: Part | None, parts: Sequence[Part]) -> list[Clock]:
    """`part` is that of the whole question. One of `parts` may be a single time's, as in "until 6 this morning"."""
    text, clocks = draft.text, []
    for match in text.find(RANGE):
        span, ends = match.span(), (match["first"], match["last"])
        placed = text.follows(r"between|from|b/w|around|at|~|<day>,?|<part>,?", span) or text.precedes(
            "(?:on |in the )?<(?:day|part|zone)>", span
        )
        if "<day>" in text.tagged(*span):
            continue
        if placed or any(MARKED.search(each) for each in ends) or all(len(each) == 4 for each in ends):
            pair = [_clock(draft, match.span(group)) for group in ("first", "last")]
            text.take(span, "clock")
            if pair[0] and pair[1]:
                _settle_range(draft, pair[0], pair[1], part)
                clocks += [pair[0], pair[1]]
    for match in text.find(SINGLE):
        span, written = match.span("first"), match["first"]
        beside_day = len(written) >= 4 and (
            text.follows("<day>,?|<part>", span) or text.precedes("(?:on )?<(?:day|zone)>", span)
        )
        is_count = written.isdigit() and (
            len(written) == 3
            or (
                len(written) < 3
                and text.follows(
                    "(?<!> )(?<!since )(?<!at )(?<!till )(?<!until )(?:about|approx|roughly)|by|from", span
                )
            )
        )
        if (
            MARKED.search(written)
            or match[0].endswith("ish")
            or beside_day
            or (text.follows(BY_THE_CLOCK, span) and not is_count)
        ):
            if clock := _clock(draft, span):
                after = (each for each in parts if ITS_PART.fullmatch(text.tagged(span[1], each.span[0])))
                is_an_end = text.follows("(?:until|till?|to)(?: about| around)?", span)
                own = next((each for each in after if each.span > span), None)
                _settle(draft, clock, own or part, is_an_end=is_an_end and not own)
                clocks.append(clock)
            text.take(match.span(), "clock")
    return sorted(clocks, key=lambda clock: clock.span)


def _clock(draft: Draft, span: Span) -> Clock | None:
    written = draft.text.whole[slice(*span)]
    for name, hour in NAMED.items():
        if name in written:
            return Clock(span, hour * HOUR, "24")
    if pieces := PIECES.search(written):
        hour, minute, second = (int(pieces[name] or 0) for name in ("hour", "minute", "second"))
        if minute < 60 and second < 60 and hour * 60 + minute <= 24 * 60 and not (pieces["half"] == "a" and hour > 12):
            minute += next((minutes for words, minutes in FRACTIONS.items() if words in written), 0)
            is_24 = hour > 12 or pieces["hour"][0] == "0" or bool(re.search(r"\d ?h|\d{4}", written))
            half = pieces["half"] or ("24" if is_24 else "" if pieces["minute"] else "bare")
            hour = hour % 12 + 12 * (half == "p") if pieces["half"] else hour
            return Clock(span, timedelta(hours=hour, minutes=minute, seconds=second), half)
    draft.doubt(f"{draft.quote(span)} is not a time of day. Which time do you mean?")
    return None


def _settle(draft: Draft, clock: Clock, part: Part | None, *, is_an_end: bool = False) -> None:
    """Decide the half of the day where it was not said. A night's small hours fall on the next day."""
    if part:
        readings = (
            [clock.offset % HALF_DAY + n * HALF_DAY for n in range(3)]
            if clock.half in ("", "bare")
            else [clock.offset, clock.offset + DAY]
        )
        near = part.end if is_an_end else (part.start + part.end) / 2
        clock.offset = min(readings, key=lambda reading: abs(reading - near))
    elif clock.half in ("", "bare") and HOUR <= clock.offset < 10 * HOUR:
        if clock.half == "bare" and clock.offset < 7 * HOUR:
            clock.offset += HALF_DAY
        half = "pm" if clock.offset >= HALF_DAY else "am"
        draft.assume(f"{draft.quote(clock.span)} was read as {half}.")


def _settle_range(draft: Draft, first: Clock, last: Clock, part: Part | None) -> None:
    if first.half in ("", "bare") and last.half in ("a", "p"):  # 2-4pm, 11 to 1pm, 10-2am
        first.offset = (last.offset - ((last.offset - first.offset) % HALF_DAY or HALF_DAY)) % DAY
        first.half = "24"
    _settle(draft, first, part)
    twelve_hour = last.half == "bare" or (not last.half and first.half != "24")
    cycle = HALF_DAY if twelve_hour else DAY
    last.offset = first.offset + ((last.offset - first.offset) % cycle or cycle)
