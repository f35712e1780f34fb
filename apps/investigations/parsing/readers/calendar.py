"""Days and times, placed on the calendar of a time zone."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from apps.core import clock, wording
from apps.investigations.parsing.readers.days import Days
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.hours import DAY, HOUR, Clock, Part
from apps.investigations.parsing.readers.text import Span

ROUGHLY = "(?: about| around| roughly)?"
UNTIL = f"(?:before|until|till?|by|up to){ROUGHLY}"
FILLER = r"(?: (?:the|about|around|early|late|<\w+>|of|on|at))*"


@dataclass
class Window:
    start: datetime
    end: datetime
    span: Span  # where its day, or else its time, is written
    focus: datetime | None = None
    is_night: bool = False
    is_open: bool = False  # it says how long something has gone on, and runs until now
    lasted: timedelta | None = None  # that length, if it was given as one
    is_until: bool = False  # it has an end alone; only a query takes such a window
    hours: tuple[time, time] | None = None  # a query may take just these of each day
    against: "Window | None" = None  # what a query compares it with


def on_the_calendar(
    draft: Draft, zone: tzinfo, days: list[Days], parts: list[Part], clocks: list[Clock], usual_day: date | None
) -> Window:
    text, now = draft.text, clock.now()
    if len(clocks) > 2:
        clocks = [min(clocks, key=lambda each: each.offset), max(clocks, key=lambda each: each.offset)]
        draft.assume("Several times were named, so the window runs from the earliest to the latest.")
    opens = clocks[0].offset if clocks else parts[0].start if parts else timedelta()
    closes = clocks[-1].offset if clocks else max(part.end for part in parts) if parts else DAY
    spans = sorted(each.span for group in (days, parts, clocks) for each in group)
    if days:
        first, last = days[0].first, days[-1].last
    else:
        first = usual_day or now.astimezone(zone).date()
        while not usual_day and _moment(draft, zone, first, opens) > now:
            first -= DAY
        last = first
    span = days[0].span if days else spans[0]
    start, end = (
        _moment(draft, zone, first, opens, said=bool(clocks)),
        _moment(draft, zone, last, closes, said=bool(clocks)),
    )
    window = Window(start, end, span, is_night=closes > DAY and not clocks)
    lead = clocks[0].span if clocks and not text.follows(f"since{FILLER}", spans[0]) else spans[0]
    if (
        len(days) < 2
        and len(clocks) < 2
        and (
            text.follows(f"since{FILLER}", lead)
            or text.precedes(r"onwards?|(?:to|till?|until) (?:now|date)", spans[-1])
        )
    ):
        window.end, window.is_open = now, True
        window.focus = start if clocks and now - start > DAY else None  # or a later, larger event would be taken for it
    elif len(clocks) == 2 and end <= start and len(days) < 2:
        window.end = _moment(draft, zone, last, closes + DAY)
    elif len(clocks) == 1:
        _around_one_time(draft, zone, window, clocks[0], days, (first, last))
        is_of_a_part = len(parts) == 1 and text.follows(UNTIL, clocks[0].span) and parts[0].start < closes
        window.start = _moment(draft, zone, first, parts[0].start) if is_of_a_part else window.start
    elif len(days) == 1 and not clocks and text.follows(f"after{FILLER}", span) and not parts:
        window.start, window.end = end if draft.is_query and end < now else start, now
    elif (
        len(days) == 1
        and not clocks
        and text.follows(f"(?:before|until|till?|prior to|up to(?: and including)?){FILLER}", span)
    ):
        if draft.is_query and not parts:
            window.end = start if text.follows(f"(?:before|prior to){FILLER}", span) else end
            window.start, window.is_until = window.end - DAY, True
            return window
        draft.doubt(f"From when until {draft.quote(span)}? Could you give the first day too?")
    return window


def _moment(draft: Draft, zone: tzinfo, day: date, offset: timedelta, *, said: bool = False) -> datetime:
    wall = datetime.combine(day, time.min, zone) + offset
    if said and wall.utcoffset() != wall.replace(fold=1).utcoffset():
        if wall.astimezone(UTC).astimezone(zone).time() != wall.time():
            draft.doubt(
                f"There was no {wall:%H:%M} on {wording.day(wall.date())}: the clocks went forward. Which "
                "time do you mean?"
            )
        draft.assume(f"The clocks went back on {wording.day(wall.date())}; the first {wall:%H:%M} was taken.")
    return wall.astimezone(UTC)


def _around_one_time(
    draft: Draft, zone: tzinfo, window: Window, said: Clock, days: list[Days], bounds: tuple[date, date]
) -> None:
    opening, closing = _moment(draft, zone, bounds[0], timedelta()), _moment(draft, zone, bounds[1], DAY)
    if draft.text.follows(r"(?:just|shortly|right|a bit|soon) (?:after|before)", said.span) and bounds[0] == bounds[1]:
        _centre(window)
    elif len(days) == 2 and abs(said.span[0] - days[0].span[0]) < abs(said.span[0] - days[1].span[0]):
        window.end = closing
    elif len(days) == 2 or draft.text.follows(UNTIL, said.span):
        window.start = min(opening, window.end - HOUR)
    elif bounds[0] != bounds[1]:
        window.start, window.end = opening, closing
        draft.assume(f"The whole of each day was examined, not only {draft.quote(said.span)}.")
    elif draft.text.follows(f"(?:after|from|starting(?: at)?){ROUGHLY}", said.span):
        window.end = max(closing, window.start + HOUR)
    else:
        _centre(window)


def _centre(window: Window) -> None:
    window.focus, window.start, window.end = window.start, window.start - HOUR, window.start + HOUR
