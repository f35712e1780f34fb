"""Links to subjects' pages, and buttons that investigate them."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

from django import template
from django.utils.html import escape, format_html_join
from django.utils.safestring import SafeString

from apps.console import links
from apps.console.scopes import sealed
from apps.core import clock
from apps.domains.search import Hit
from apps.estate.facts.money.currency import priced
from apps.investigations.scope.subject import Scope

register = template.Library()
register.simple_tag(links.subject_url)
register.filter(sealed)
register.filter(priced)

READINGS = {
    "battery_pct": "Battery, %",
    "signal_dbm": "Signal, dBm",
    "free_storage_mb": "Free storage, MB",
    "clock_offset_s": "Clock offset, s",
}
TONES = {
    **dict.fromkeys(
        (
            "online",
            "met",
            "paid",
            "success",
            "acknowledged",
            "complete",
            "completed",
            "approved",
            "active",
            "confirmed",
        ),
        "good",
    ),
    **dict.fromkeys(
        ("offline", "missed", "failed", "rejected", "rolled_back", "discarded", "missing", "wrong_amount", "stuck"),
        "bad",
    ),
    **dict.fromkeys(("critical", "high", "suspended", "terminated"), "bad"),
    **dict.fromkeys(
        ("paused", "retryable", "unconfirmed", "not_approved", "expired", "medium", "declined", "reversed"), "warn"
    ),
    **dict.fromkeys(("running", "on_its_way"), "accent"),
}


@register.simple_tag
def subject_link(kind: str, key: object, text: object = "") -> SafeString:
    """`kind` is an incident's or a finding's `subject_type`, or a field's name. With no page, it is plain text."""
    return links.link(links.subject_url(kind, key), text or key or "—")


@register.simple_tag
def payment_link(rrn: str | None, tid: str | None, when: date | None, text: str = "") -> SafeString:
    day = clock.local(when).date() if isinstance(when, datetime) else when
    return links.link(links.payment_url(rrn, tid, day), text or rrn or "—")


@register.simple_tag
def hit_link(hit: Hit) -> SafeString:
    return links.link(links.hit_url(hit), hit.label)


@register.inclusion_tag("subjects/_investigate.html", takes_context=True)
def investigate_button(
    context: template.Context,
    question: str,
    scope: Scope | None = None,
    label: str = "Investigate",
    look: str = "button primary",
    **fields: Any,
) -> dict[str, Any]:
    """Give a Scope, or its fields: `{% investigate_button "Why was it late?" kind="sla" settlement_date=day %}`."""
    return {
        "user": context["user"],
        "question": question,
        "scope": scope or Scope(**fields),
        "label": label,
        "look": look,
    }


@register.inclusion_tag("subjects/_state.html")
def state(value: str | None) -> dict[str, str]:
    return {"text": (value or "unknown").replace("_", " "), "tone": TONES.get(value or "", "quiet")}


@register.simple_tag(takes_context=True)
def prose(context: template.Context, text: str) -> SafeString:
    """A report's sentence, with its identifiers as links."""
    return links.linked(text, context.get("links") or {})


@register.simple_tag
def cell(title: str, value: str) -> SafeString:
    """A value in evidence, as links if its title is that of a subject's key."""
    field = title.lower().replace(" ", "_")
    if field not in links.PAGES:
        return escape(value)
    return format_html_join(", ", "{}", ((subject_link(field, key),) for key in value.split(", ")))


@register.filter
def reading_title(key: str) -> str:
    return READINGS.get(key, key)


@register.filter
def under(row: Sequence[str], columns: Sequence[str]) -> Iterable[tuple[str, str]]:
    return zip(columns, row, strict=True)
