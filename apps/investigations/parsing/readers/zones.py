"""The time zone in which a question's times are written."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import chain
from zoneinfo import ZoneInfo, available_timezones

from django.utils.timezone import get_default_timezone

from apps.core import clock
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.readers.text import Span
from apps.investigations.parsing.readers.words import is_ordinary

# Hours east of UTC. An abbreviation that stands twice is ambiguous.
CALLED = {
    -10: "hst", -8: "pst", -7: "pdt mst", -6: "cst mdt", -5: "est cdt", -4: "edt ast", -3: "brt", -2: "gst", 0: "wet",
    1: "cet west wat bst ist", 2: "cest eet cat sast ist", 3: "eest msk trt eat ast", 4: "gst", 5: "pkt", 5.5: "ist",
    5.75: "npt", 6: "bst", 7: "ict wib", 8: "sgt hkt myt pht awst cst", 9: "jst kst", 9.5: "acst", 10: "aest",
    11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip
ABBREVIATIONS = sorted({name for names in CALLED.values() for name in names.split()})
REGIONS = {
    **dict.fromkeys(("et", "eastern"), "America/New_York"),
    **dict.fromkeys(("pt", "pacific"), "America/Los_Angeles"),
    **dict.fromkeys(("uae", "gulf", "abu dhabi"), "Asia/Dubai"),
    **dict.fromkeys(("india", "indian", "delhi", "mumbai"), "Asia/Kolkata"),
    **dict.fromkeys(("saudi", "ksa"), "Asia/Riyadh"),
    **dict.fromkeys(("uk", "british"), "Europe/London"),
}
AFTER_CLOCK = r"(?:(?<=\d)|(?<=[\d ][ap]m)|(?<=noon)|(?<=\dh)|(?<=hrs))"
OFFSET = r"(?P<sign>[+-]) ?(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?\b"
OFFSETS = (
    re.compile(rf"(?<![a-z])(?:utc|gmt|zulu)(?: ?(?!- |-\d\d:\d\d ?(?:utc|gmt)){OFFSET}(?!-\d))?(?![a-z])"),
    re.compile(rf"(?:(?<=:\d\d)|(?<=\.\d{{3}})|(?<=\.\d{{6}})|(?<=[ap]m)) ?(?=\+){OFFSET}"),
    re.compile(rf"(?:(?<=\dt\d\d:\d\d:\d\d)|(?<=\dt\d\d:\d\d)(?=-0)){OFFSET}(?![-:])"),
    re.compile(r"(?<=\d\d) ?z\b(?P<sign>)(?P<hours>)(?P<minutes>)"),
)
IANA = re.compile(
    r"\b(?:africa|america|asia|atlantic|australia|europe|indian|pacific|etc|us)(?:/[a-z_+\d-]{2,30}){1,2}"
)
ABBREVIATED = re.compile(
    rf"{AFTER_CLOCK}[ (]{{0,2}}(?P<name>{'|'.join(ABBREVIATIONS)}|et|pt)\b|\b(?P<apart>[a-z]{{1,2}}[sd]t)\b"
)
ANY_CLOCK = re.compile(r"\d ?[ap]m|\d[:h]\d\d|noon|\b\d{4}\b")
BY_PLACE = re.compile(r"\b(?:(?P<first>[a-z]{2,12}) )?(?P<last>[a-z]{2,14}) time\b")


@cache
def _zone_names() -> dict[str, str]:
    names = sorted(available_timezones())
    cities = {
        name.rpartition("/")[2].replace("_", " ").lower(): name
        for name in names
        if "/" in name and name[:3] not in ("Etc", "US/")
    }
    return cities | {name.lower(): name for name in names if "/" in name} | REGIONS


def read_zone(draft: Draft) -> tzinfo:
    zones = set()
    for span, zone in chain(_by_name(draft), _by_offset(draft), _by_abbreviation(draft)):
        draft.text.take(span, "zone")
        if zone:
            zones.add(zone)
        else:
            draft.doubt(f"{draft.quote(span)} is not a known time zone. Could you write it as UTC+4 or Europe/Paris?")
    if len(zones) > 1:
        draft.doubt("The question names more than one time zone. Could you give its times in one?")
    return zones.pop() if zones else get_default_timezone()


def _by_name(draft: Draft) -> Iterator[tuple[Span, tzinfo | None]]:
    for match in draft.text.find(IANA):
        yield match.span(), ZoneInfo(name) if (name := _zone_names().get(match[0])) else None
    for match in draft.text.find(BY_PLACE):
        for start in (match.start(), match.start("last")):
            place = draft.text.rest[start : match.end("last")]
            if (place in REGIONS or not is_ordinary(match["last"])) and (name := _zone_names().get(place)):
                yield (start, match.end()), ZoneInfo(name)
                break


def _by_offset(draft: Draft) -> Iterator[tuple[Span, tzinfo | None]]:
    for pattern in OFFSETS:
        for match in draft.text.find(pattern):
            if not draft.text.precedes("<zone>", match.span()):  # in T07:00-09:00 UTC, the second is the range's end
                hours = int(match["hours"] or 0) + int(match["minutes"] or 0) / 60
                yield match.span(), _fixed(-hours if match["sign"] == "-" else hours) if hours <= 14 else None


def _by_abbreviation(draft: Draft) -> Iterator[tuple[Span, tzinfo | None]]:
    for match in draft.text.find(ABBREVIATED) if ANY_CLOCK.search(draft.text.rest) else ():
        group = "name" if match["name"] else "apart"
        if match[group] in ABBREVIATIONS or match[group] in REGIONS:
            yield match.span(group), _abbreviated(draft, match.span(group), match[group])


def _fixed(hours: float) -> tzinfo:
    return timezone(timedelta(hours=hours))


def _abbreviated(draft: Draft, span: Span, name: str) -> tzinfo:
    if name in REGIONS:
        return ZoneInfo(REGIONS[name])
    zones = [_fixed(hours) for hours, names in CALLED.items() if name in names.split()]
    for month in (1, 7):
        own = datetime(clock.today().year, month, 1, tzinfo=get_default_timezone())
        # The zone database calls some zones, the Gulf's among them, by their offset alone.
        called = str(own.tzname()).lower()
        same = [zone for zone in zones if zone.utcoffset(None) == own.utcoffset()]
        if same and (called == name or not called.isalpha()):
            return same[0]
    if len(zones) > 1:
        draft.ask(f"{name.upper()} is the name of several time zones.", span, {str(zone): f" {zone}" for zone in zones})
    return zones[0]
