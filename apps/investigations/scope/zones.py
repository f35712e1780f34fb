"""The time zone in which a question's times are written."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.utils.timezone import get_default_timezone

from apps.core import clock
from apps.investigations.scope.draft import Draft
from apps.investigations.scope.text import Span

# Hours east of UTC. An abbreviation with several is ambiguous.
ABBREVIATIONS: dict[str, tuple[float, ...]] = {
    **{"wet": (0,), "west": (1,), "cet": (1,), "cest": (2,), "eet": (2,), "eest": (3,), "msk": (3,), "trt": (3,)},
    **{"wat": (1,), "cat": (2,), "sast": (2,), "eat": (3,), "pkt": (5,), "npt": (5.75,), "ict": (7,), "wib": (7,)},
    **{"sgt": (8,), "hkt": (8,), "myt": (8,), "pht": (8,), "awst": (8,), "jst": (9,), "kst": (9,), "acst": (9.5,)},
    **{"aest": (10,), "aedt": (11,), "nzst": (12,), "nzdt": (13,), "brt": (-3,), "edt": (-4,), "est": (-5,)},
    **{"cdt": (-5,), "mdt": (-6,), "mst": (-7,), "pdt": (-7,), "pst": (-8,), "hst": (-10,)},
    **{"gst": (4, -2), "ist": (5.5, 2, 1), "bst": (1, 6), "cst": (-6, 8), "ast": (3, -4)},
}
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
    text = draft.text
    found: list[tuple[Span, tzinfo | None]] = []

    def take(span: Span, zone: tzinfo | None) -> None:
        text.take(span, "zone")
        found.append((span, zone))

    for match in text.find(IANA):
        take(match.span(), ZoneInfo(name) if (name := _zone_names().get(match[0])) else None)
    for pattern in OFFSETS:
        for match in text.find(pattern):
            hours = int(match["hours"] or 0) + int(match["minutes"] or 0) / 60
            take(match.span(), _fixed(-hours if match["sign"] == "-" else hours) if hours <= 14 else None)
    for match in text.find(ABBREVIATED) if re.search(r"\d ?[ap]m|\d[:h]\d\d|noon|\b\d{4}\b", text.rest) else ():
        group = "name" if match["name"] else "apart"
        if match[group] in ABBREVIATIONS or match[group] in REGIONS:
            take(match.span(group), _abbreviated(draft, match.span(group), match[group]))
    for match in text.find(BY_PLACE):
        for start in (
            (match.start(), match.start("last")) if match["last"] not in ("on", "in", "the", "what", "same") else ()
        ):
            if name := _zone_names().get(text.rest[start : match.end("last")]):
                take((start, match.end()), ZoneInfo(name))
                break
    for span, zone in found:
        if zone is None:
            draft.doubt(f"{draft.quote(span)} is not a known time zone. Could you give it as in UTC+4 or Europe/Paris?")
    if len(zones := {zone for _, zone in found if zone}) > 1:
        draft.doubt("The question names more than one time zone. Could you give its times in one?")
    return zones.pop() if zones else get_default_timezone()


def _fixed(hours: float) -> tzinfo:
    return timezone(timedelta(hours=hours))


def _abbreviated(draft: Draft, span: Span, name: str) -> tzinfo:
    if name in REGIONS:
        return ZoneInfo(REGIONS[name])
    zones = [_fixed(hours) for hours in ABBREVIATIONS[name]]
    for month in (1, 7):
        own = datetime(clock.today().year, month, 1, tzinfo=get_default_timezone())
        # The zone database calls some zones, the Gulf's among them, by their offset alone.
        if (called := str(own.tzname()).lower()) == name or not called.isalpha():
            if same := [zone for zone in zones if zone.utcoffset(None) == own.utcoffset()]:
                return same[0]
    if len(zones) > 1:
        draft.ask(f"{name.upper()} is the name of several time zones.", span, {str(zone): f" {zone}" for zone in zones})
    return zones[0]
