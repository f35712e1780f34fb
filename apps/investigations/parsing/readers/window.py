"""The window that a question's days, times and lengths of time add up to."""

import re
from dataclasses import replace
from datetime import date, time, timedelta, tzinfo
from typing import TypeVar

from django.utils.timezone import get_default_timezone

from apps.core import clock, wording
from apps.estate.facts.shapes import LONGEST_WINDOW, WINDOW_DAYS
from apps.investigations.parsing.readers.calendar import Window, on_the_calendar
from apps.investigations.parsing.readers.days import MONTH, Days, read_days
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.hours import CLOCK, DAY, HOUR, Clock, Part, read_clocks, read_parts
from apps.investigations.parsing.readers.reckoning import COUNT, WEEKDAY, WEEKDAYS, Shift, count_of
from apps.investigations.parsing.readers.text import Span
from apps.investigations.scope.subject import Choice

Timed = TypeVar("Timed", Days, Part, Clock)

UNITS = {
    "mo": 30 * DAY,
    "m": HOUR / 60,
    "h": HOUR,
    "d": DAY,
    "w": 7 * DAY,
    "f": 14 * DAY,
    "y": 365 * DAY,
    "q": 90 * DAY,
}
UNIT = r"(?P<unit>months?|min(?:ute)?s?|m|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?|fortnight|years?|quarter)\b"
LENGTH = rf"(?P<half>half )?(?:{COUNT}(?P<fraction>\.\d)?[ -]?|(?<= )(?=[a-z]{{3}})){UNIT}"
PAST = re.compile(
    rf"\b(?:past|trailing|rolling|the last|(?:last|previous)(?! (?:week|wk|month|quarter|year))) {LENGTH}(?! (?:of|in) "
    rf"(?:{MONTH}|this|last))"
)
HOW_SOON = re.compile(
    r"\b(?:resolved|closed|paid|settled|confirmed|ack\w+|answered|released|recovered|completed|finished) "
    rf"(?P<limit>within (?!the ){LENGTH})"
)
WITHIN = re.compile(rf"\b(?:with)?in (?=\d|an? |t[wehw]|f[oi]|s[ie]){LENGTH}")
AGO = re.compile(
    rf"\b(?![^ ]+ (?:of )?(?:d|w)\w* |\d+[dw]|a (?:few|couple) (?:of )?[dw]){LENGTH}(?<!days)(?<!weeks)"
    r"(?<!day)(?<!week) (?:ago|back)\b"
)
LASTING = re.compile(
    r"\b(?:for|lasting|lasted) (?:about |around |over |nearly |almost |more than )?(?=\d|an? |half|few|two"
    rf"|three|f[oi]|s[ie]|t[ew]){LENGTH}"
)
OTHER_LENGTH = re.compile(
    rf"\b(?:{COUNT}) ?(?:min(?:ute)?s?|hours?|days?|(?<!\d{{4}})(?<!\d{{4}} )(?<!:\d\d )(?<!:\d\d)hrs?)\b"
    r"(?! ago| back)(?<!\d{4} hours)"
)
VAGUE = re.compile(
    r"\b(?:the other (?:day|night|week)|a while (?:ago|back)|christmas|xmas|easter|eid|ramadan|diwali|new year'?s?"
    r"|black friday|national day|the holidays?|payday|(?:last|this) (?:summer|winter"
    r"|spring|autumn))\b"
)
UNNUMBERED_WEEK = re.compile(r"\b(?<!iso )(?<!calendar )week \d\d?\b")  # of the year, or of the month?
NEARBY = r"(?:today|yesterday|tomorrow|(?:this|last) (?:morning|afternoon|night|week|month)|(?:on )?[a-z]{3,6}day)"
# A time that dates the complaint, or the answer, rather than what happened.
REMARK = re.compile(
    rf"\b(?P<deadline>{NEARBY})(?='s (?:meeting|call|review|board|audit|deadline))|"
    r"(?:\bcalled|rang|phoned|e?mailed|complained|wrote|raised (?:it|this|a ticket)|chased|chasing"
    r"|(?:nd|rd|th|second|third) time|times|as of"
    rf"|(?:need|want)(?: \w+){{1,3}}(?: by)?)(?: us| in| again)? (?P<time>{NEARBY})\b"
    r"|\b(?P<owner>last (?:week|month|year)'?s)(?= (?:param|emv|config|version))"
    r"|\b(?:deadline is|committee|meeting|standup|(?:our|the|a) review|before our|for our|answer|reply|cob|by eod"
    rf"|call (?:me |him |her |them )?back(?: after)?)(?: is| at| on| by)* (?P<due>{NEARBY}|{CLOCK})\b(?! {MONTH})"
    r"|\b(?:out|sent|pushed|done|happened|started) (?P<long>(?:days|weeks|ages) ago)"
)
LEFT_OVER = re.compile(
    r"\b\d{1,4}[/:]\d\d[\d/:]*|\b\d{4}-\d\d\b|\bago\b|(?<=\bon )(?:the \d\d?(?=\W*$|[,?]| at )"
    r"|\d\d? [a-z]{3}\W*$)|(?<=\bon )\d\d? [a-z]{3,9} 20\d\d\b"
)
NOT_DATED = rf"(?! (?:yesterday|last|this|today|(?:the )?\d|{MONTH}\b|{WEEKDAY}\b))"
SHIFTS = (
    re.compile(
        r"\b(?:the )?(?P<same>same (?:day|time|period|point|days|dates|hours?)|this time) (?:of |in )?"
        r"(?:(?:last|the previous|a) (?P<unit>week|month)(?: ago| earlier| before)?|the (?P<other>week"
        r"|month|day) before)"
    ),
    re.compile(
        rf"\b(?:(?P<the>the) )?(?:{COUNT} )?(?P<unit>day|night|week|month|period|{WEEKDAY}|one)s? "
        rf"(?:(?P<later>after|later)|before|earlier|prior(?: to)?)(?: that| it| then)?\b(?! to){NOT_DATED}"
    ),
    re.compile(
        rf"\b(?:(?P<the>the) )?(?:previous|prior|preceding|(?P<later>following|(?<=the )next)) (?:{COUNT} )?"
        rf"(?P<unit>day|night|week|month|period|{WEEKDAY})s?\b"
    ),
)
EACH_WEEK = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days|weekends|(?<=on )weekdays)\b(?! (?:ago|back))"
)
DAYS_OF_THE_WEEK = {"weekends": [6, 7], "weekdays": [1, 2, 3, 4, 5]}
HABITUAL = re.compile(r"\b(?:how often|days|mornings|nights|ever|usually|normally|typically|(?:each|every|per) day)\b")
ONWARDS = re.compile(r" (onwards?|on)\)")
AGAINST = re.compile(r"\b(?:vs?|versus|than|against|compared?|or)\b")
ASKING = re.compile(r"\b(?:how m(?:any|uch)|what|which|total)\b[^.?!;]*")
COMPARING = re.compile(
    r"\b(?:side by side|compar\w+|differ\w+|changed?|gr[eo]wn?|growth|increased?|decreased?|up|down)\b"
)
RANGE_JOINT = re.compile(r"(?:^| |>)(?:-|to|till?|until|through|/)(?: |<|$)")
JUST_A_JOINT = re.compile(
    r"(?:\W|\d|<\w+>|\b(?:and|or|to|till?|until|through|up|including|the|of|in|on|at|from|for|so far|plus|[ap]m"
    r"|morning|afternoon|evening|night|noon|midnight|midday|end|start|s|\d+[ap]m)\b)*"
)


def read_window(draft: Draft, zone: tzinfo, usual_day: date | None) -> Window | None:  # noqa: C901
    """`usual_day` is the day of a time that names none; without it, the latest such time is meant."""
    text, now, doubts = draft.text, clock.now(), len(draft.doubts)
    _refuse(draft, UNNUMBERED_WEEK)
    for match in text.find(EACH_WEEK) if draft.is_query else ():
        draft.keep(match.span(), DAYS_OF_THE_WEEK.get(match[0]) or [WEEKDAYS.index(match[0][:3]) + 1], "weekdays")
    for match in text.find(REMARK):
        span = match.span(match.lastgroup or 0)
        text.take(span, "remark")
        draft.assume(f"{draft.quote(span)} was not taken as the time to examine.")
    for match in text.find(HOW_SOON):
        draft.doubt(f'{draft.quote(match.span("limit"))} may say how soon, or when. For when, say "in the last ...".')
    past, ago, lasting = _lengths(draft, PAST), _lengths(draft, AGO), _lengths(draft, LASTING)
    past += _lengths(draft, WITHIN) if draft.is_query else []
    _refuse_a_holiday(draft)
    days = _in_the_question(draft, _without_restatements(draft, read_days(draft, now.astimezone(zone).date())))
    against = days.pop() if draft.is_query and _are_compared(draft, days, past) else None
    if draft.is_query and len(days) == 2 and not JUST_A_JOINT.fullmatch(text.tagged(days[0].span[1], days[1].span[0])):
        draft.ask_for_one("day or period", [each.span for each in days])  # each is of a different thing
    days = _days_meant(draft, days)
    for match in text.find(OTHER_LENGTH) if not draft.is_query else ():
        text.take(match.span(), "length")
    parts = _outside_asides(
        draft, [part for part in read_parts(draft) if not text.follows("every|each|most", part.span)]
    )
    clocks = read_clocks(draft, parts[0] if len(parts) == 1 and len(days) < 2 else None, parts)
    clocks = _outside_asides(draft, clocks)
    _refuse(draft, LEFT_OVER)
    if draft.is_query and clocks and not (days or past) and HABITUAL.search(text.rest):
        draft.doubt(f"Over which days do you mean {draft.quote(clocks[0].span)}?")
    if len(draft.doubts) > doubts:
        return None
    window: Window | None = None
    if ago and days and draft.is_query:
        draft.ask_for_one("period", [ago[0][0], days[0].span])
    elif past and not (days and draft.is_aside(past[0][0])):
        window = Window(now - past[0][1], now, past[0][0])
        is_past = days and days[0].last < now.astimezone(zone).date() and not draft.is_aside(days[0].span)
        if is_past or (draft.is_query and (days or len(past) > 1)):
            draft.ask_for_one("period", [past[0][0], days[0].span if days else past[1][0]])
        elif draft.is_query and (clocks or parts):
            window.hours = _hours_of_each_day(draft, parts, clocks)
    elif days or clocks or parts:
        if draft.is_query and (clocks or parts) and len(days) == 1 and days[0].first != days[0].last:
            window = on_the_calendar(draft, zone, days, [], [], usual_day)
            window.hours = _hours_of_each_day(draft, parts, clocks)
        else:
            window = on_the_calendar(draft, zone, days, parts, clocks, usual_day)
        if lasting and len(clocks) == 1:
            window.end = (window.focus or window.start) + max(lasting[0][1], HOUR)
    elif ago:
        span, length = ago[0]
        margin = max(HOUR, length / 4)
        window = Window(
            now - length - margin, now if text.follows("since", span) else now - length + margin, span, now - length
        )
    elif lasting:  # with room to see it begin
        window = Window(now - lasting[0][1] - max(HOUR, lasting[0][1] / 2), now, lasting[0][0], is_open=True)
        window.lasted = lasting[0][1]
    if window and against:
        other = on_the_calendar(draft, zone, [against], parts, clocks, usual_day)
        window.against = _checked(draft, other, zone, inferred=False)
    return window and _checked(draft, window, zone, inferred=bool(window.focus or parts or lasting or not days))


def read_shifts(draft: Draft) -> None:
    for pattern in SHIFTS:
        for match in draft.text.find(pattern):
            said = match.groupdict()
            unit = said["unit"] or said["other"]
            if unit == "one" and (not said["the"] or draft.mentioned("template", "template_id", "version")):
                continue
            count = count_of(match) if said.get("count") else 1
            unit = {"night": "day", "one": "period"}.get(unit, unit if unit in ("day", "month", "period") else "week")
            is_a_run = count > 1 and bool(said.get("the") or pattern is SHIFTS[-1])
            shift = Shift(unit, min(count, 400) * (1 if said.get("later") else -1), bool(said.get("same")), is_a_run)
            is_from_an_event = bool(draft.text.precedes(r"(?:the|our|an?) \S+", match.span()))
            draft.keep(match.span(), replace(shift, is_from_an_event=is_from_an_event), "shift")


def _without_restatements(draft: Draft, days: list[Days]) -> list[Days]:
    """As in "the weekend (Sat and Sun)", or "the first week of May (1st to 7th)"."""
    for outer in days:
        if bracket := re.compile(r"[a-z ]{0,12}(?:\([^()]*\)|, [^,]*)").match(draft.text.rest, outer.span[1]):
            inner = [each for each in days if bracket.start() <= each.span[0] < bracket.end()]
            if inner and (inner[0].first.day, inner[-1].last.day) == (outer.first.day, outer.last.day):
                return [each for each in days if each not in inner]
            onwards = (
                inner and inner[0].first.day == outer.first.day and ONWARDS.match(draft.text.rest, inner[0].span[1])
            )
            if onwards:
                draft.text.take(onwards.span(1), "remark")
                return [each for each in days if each not in inner]
    return days


def _in_the_question(draft: Draft, days: list[Days]) -> list[Days]:
    """In a message, a day that comes before the question may be that of a meeting."""
    asking = ASKING.search(draft.text.rest) if draft.is_query else None
    inside = [each for each in days if asking and asking.start() <= each.span[0] < asking.end()]
    if not (asking and len(inside) == 1 and len(days) > 1) or AGAINST.search(draft.text.rest):
        return days
    for each in days:
        if each not in inside:
            draft.assume(f"{draft.quote(each.span)} was not taken as the time to examine.")
            draft.text.take(each.span, "remark")
    return inside


def _hours_of_each_day(draft: Draft, parts: list[Part], clocks: list[Clock]) -> tuple[time, time] | None:
    offsets = [each.offset for each in clocks] or [parts[0].start, parts[-1].end]
    if len(clocks) == 1 and draft.text.follows("after|from|since|before|until|by", clocks[0].span):
        offsets = [DAY, offsets[0]][:: -1 if draft.text.follows("after|from|since", clocks[0].span) else 1]
    times = [time(offset // HOUR % 24, offset.seconds // 60 % 60) for offset in offsets]
    if len(set(times)) != 2:
        draft.doubt("Between which two times of each day do you mean?")
        return None
    return times[0], times[1]


def _are_compared(draft: Draft, days: list[Days], past: list[tuple[Span, timedelta]]) -> bool:
    if len(days) + len(past) != 2 or not days:
        return False
    first, last = sorted([*(each.span for each in days), *(span for span, _ in past)])
    between = draft.text.rest[first[1] : last[0]]
    if AGAINST.search(between) or re.search(
        r"\b(?:but|and|that|who) (?:\w+ ){0,2}(?:not|no|none|nothing|never|again|also|\w+n'?t)\b", between
    ):
        return True
    is_a_range = draft.text.follows("between|from", first) and all(each.first == each.last for each in days)
    if COMPARING.search(draft.text.rest):
        return not is_a_range or not AGAINST.search(draft.text.rest.replace("compare ", "vs ", 1))
    are_adjacent = len(days) == 2 and DAY in (days[1].first - days[0].last, days[0].first - days[1].last)
    return (
        bool(re.search(r"\band\b", between))
        and not are_adjacent
        and not draft.text.follows(r"between(?: \S+){0,3}", first)
    )


def _refuse(draft: Draft, pattern: re.Pattern[str]) -> None:
    for match in draft.text.find(pattern):
        draft.text.take(match.span(), "day")
        draft.doubt(
            f'It is not clear when {draft.quote(match.span())} was. Could you give a date, as in "3 Dec 14:00"?'
        )


def _refuse_a_holiday(draft: Draft) -> None:
    """Unless its date stands beside it, as in "National Day, 2 December"."""
    for match in draft.text.find(VAGUE):
        if draft.text.precedes(rf"[,(]? ?(?:on |the )*\d\d?(?:st|nd|rd|th| {MONTH})", match.span()):
            draft.text.take(match.span(), "remark")
    _refuse(draft, VAGUE)


def _lengths(draft: Draft, pattern: re.Pattern[str]) -> list[tuple[Span, timedelta]]:
    found = []
    for match in draft.text.find(pattern):
        unit = UNITS.get(match["unit"][:2]) or UNITS[match["unit"][0]]
        count = (count_of(match) + float(match["fraction"] or 0)) / (2 if match["half"] else 1)
        found.append((match.span(), min(unit * count, 9999 * DAY)))
        draft.text.take(match.span(), "length")
    return found


def _outside_asides(draft: Draft, found: list[Timed]) -> list[Timed]:
    main = [each for each in found if not draft.is_aside(each.span)]
    return main or found


def _days_meant(draft: Draft, days: list[Days]) -> list[Days]:
    """One run of days, or the two that a range lies between."""
    text = draft.text
    days = _outside_asides(draft, days)
    if len(days) == 2 and days[0].first - days[1].last == DAY and draft.is_query:  # "today and yesterday"
        return [Days(days[0].span, days[1].first, days[0].last)]
    if len(days) == 2:
        first, last = days
        between = text.tagged(first.span[1], last.span[0])
        is_pair = re.search(r"\band\b|&", between) and text.follows(r"between(?: \S+){0,3}", first.span)
        if len(between) < 40 and (is_pair or last.first - first.last == DAY or RANGE_JOINT.search(between)):
            if last.last < first.first and not re.search(r"\d{4}", text.whole[slice(*last.span)]):
                _mend_order(text.whole[slice(*first.span)], first, last)
            return days
    # "A merchant rang today about 3 Dec" is about 3 Dec.
    dated = [each for each in days if not re.match("today|this$", text.whole[slice(*each.span)])] or days
    narrowest = min(dated, key=lambda each: each.last - each.first, default=None)
    if narrowest and not all(each.first <= narrowest.first <= narrowest.last <= each.last for each in dated):
        draft.ask_for_one("day or period", [each.span for each in dated])
    for each in days:
        if each not in dated and narrowest and each.first != narrowest.first:
            draft.assume(f"The question was taken to be about {draft.quote(narrowest.span)}, not today.")
            for match in text.find(re.compile(r"(?<=¤ )(?:morning|afternoon|evening)")):
                if match.start() == each.span[1] + 1:
                    text.take(match.span(), "length")
    return [narrowest] if narrowest else []


def _mend_order(written: str, first: Days, last: Days) -> None:
    """Each end was read as the latest that is past, which can put a range's end before its start."""
    if written.endswith("day") or written.isalpha():
        first.first = first.last = first.first - 7 * DAY
    elif (last.last.month, last.last.day) != (2, 29):
        following = last.last.replace(year=last.last.year + 1)
        if first.first <= following <= first.first + WINDOW_DAYS * DAY:
            last.first = last.last = following


def _checked(draft: Draft, window: Window, zone: tzinfo, *, inferred: bool) -> Window | None:
    now = clock.now()
    if (window.focus or window.start) > now:
        draft.doubt(
            f"{wording.moment(window.focus or window.start)} is in the future: it is "
            f"now {wording.moment(now)}. Which time do you mean?"
        )
        return None
    window.end = min(window.end, now)
    if window.end <= window.start:
        draft.doubt("That period ends no later than it starts. Which period do you mean?")
        return None
    if window.end - window.start > LONGEST_WINDOW and not draft.is_query:
        last = clock.local(window.end - timedelta(seconds=1)).date()
        words = f"{wording.day(last - (WINDOW_DAYS - 1) * DAY)} to {wording.day(last)}"
        dated = [
            match.span()
            for match in re.finditer("¤+", draft.text.rest)
            if re.match("<(?:day|length)>", draft.text.tagged(*match.span()))
        ]
        shorter = draft.text.rewritten({(dated[0][0], dated[-1][1]): words}) if dated else words
        draft.doubt(
            f"That is {wording.duration(window.end - window.start)}, and a question covers {WINDOW_DAYS} "
            "days at most. Which part do you mean?",
            [Choice(label=words, question=shorter)],
        )
        return None
    if zone != get_default_timezone():
        draft.assume(
            f"Times were read in {zone}; in business time the window runs {wording.period(window.start, window.end)}."
        )
    elif inferred:
        draft.assume(f"The window was taken to run {wording.period(window.start, window.end)}.")
    return window
