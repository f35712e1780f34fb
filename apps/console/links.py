"""Where a subject's page is, and which words of a report lead to one."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any
from urllib.parse import urlencode

from django.urls import NoReverseMatch, reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from apps.domains.search import Hit
from apps.investigations.rendering.labels import inert
from apps.investigations.report import Report

# A kind of subject, as search and incidents call it, or the name of a field that holds one: the name of its route.
PAGES = {
    **dict.fromkeys(("terminal", "serial_number", "serial_numbers"), "terminal"),
    **dict.fromkeys(("merchant", "mid", "merchant_mid"), "merchant"),
    **dict.fromkeys(("payment", "rrn"), "payment"),
    **dict.fromkeys(("package", "package_id"), "rollout"),
    **dict.fromkeys(("settlement_day", "settlement_date", "settlement_dates"), "settlement_day"),
    **dict.fromkeys(("payout", "bank_reference"), "payout"),
    **{name: name for name in ("report", "incident")},
}
NAMED_IN_PROSE = ("terminal", "merchant", "payment")
SHORTEST_IN_PROSE = 6  # a shorter key may be a count
WORD = re.compile(r"([Pp]ackage \d{1,18}\b|\w+(?:-\w+)*)")
KEY = re.compile(r"\w[\w./-]*")  # so never a masked number, or a dash that stands for nothing


def subject_url(kind: str, key: object) -> str:
    """Empty for a subject that has no page."""
    if kind not in PAGES or key is None or not KEY.fullmatch(str(key)):
        return ""
    try:
        return reverse(PAGES[kind], args=[key])
    except NoReverseMatch:
        return ""


def payment_url(rrn: str | None, tid: str | None, day: date | None) -> str:
    """An RRN recurs, so the address names the terminal and the day too."""
    known = {name: value for name, value in {"tid": tid, "day": day}.items() if value}
    url = subject_url("payment", rrn)
    return f"{url}?{urlencode(known)}" if url and known else url


def hit_url(hit: Hit) -> str:
    if hit.kind == "area":
        return reverse("area", args=[hit.key])
    return payment_url(hit.key, hit.tid, hit.day) if hit.kind == "payment" else subject_url(hit.kind, hit.key)


def link(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, inert(str(text))) if url else escape(inert(str(text)))


def links_in(report: Report) -> dict[str, tuple[str, str]]:
    """Only what the evidence holds in a field for that kind of subject, so no text can make a link of its own."""
    found: dict[str, tuple[str, str]] = {}
    for kind, key in _keys([[entry.params, entry.result] for entry in report.evidence]):
        if kind == "package_id":
            found[f"package {key}"] = found[f"Package {key}"] = kind, key
        elif PAGES[kind] in NAMED_IN_PROSE and len(key) >= SHORTEST_IN_PROSE:
            found[key] = kind, key
    return found


def linked(text: str, links: Mapping[str, tuple[str, str]]) -> SafeString:
    pieces = (link(subject_url(*links[piece]) if piece in links else "", piece) for piece in WORD.split(text))
    return mark_safe("".join(pieces))  # noqa: S308  (each piece is escaped)


def _keys(data: Any, field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _keys(value, name)
    elif isinstance(data, list):
        for value in data:
            yield from _keys(value, field)
    elif field in PAGES and data is not None:
        yield field, str(data)
