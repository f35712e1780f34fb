"""For the pages of incidents, actions and decisions."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.core.paginator import Page
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from apps.agents.models import Action, Incident
from apps.core import clock, wording
from apps.investigations.rendering.labels import inert, title_of
from apps.investigations.rendering.tables import shown
from apps.policy.models import Agent, Mode

register = template.Library()

REF = re.compile(r"\b((?:INC|INV|ACT|DEC)-[1-9][0-9]{0,17})\b")
PAGES = {"INC": "incident", "INV": "report", "ACT": "action", "DEC": "decision"}
JUST_NOW = timedelta(minutes=1)
State = Action.State
STATE_NAMES = {State.PROPOSED: "Queued", State.SHADOWED: "Shadow only", State.UNKNOWN: "Result unknown"}

register.filter("percent", wording.percent)
register.filter("figure", lambda number: f"{number:,}")
register.filter("devices", lambda count: wording.count(count, "device") if count else "no device")
register.filter("shown", lambda value: inert(shown(value)))
register.filter("mode_name", lambda mode: dict(Mode.choices).get(mode, mode))
register.filter("actor_name", lambda actor: dict(Agent.choices).get(actor, actor))
register.filter("state_name", lambda state: STATE_NAMES.get(state) or title_of(state))


@register.filter
def linked(text: str) -> str:
    """Text as text, line by line, in which a ref such as INC-12 leads to its page."""

    def line(words: str) -> str:
        parts = enumerate(REF.split(inert(words)))
        return format_html_join("", "{}", ([_link(part) if index % 2 else part] for index, part in parts))

    return format_html_join("\n", "{}", ([line(words)] for words in text.splitlines()))


def _link(ref: str) -> str:
    prefix, _, number = ref.partition("-")
    address = reverse(PAGES[prefix], args=[ref if prefix in ("INC", "INV") else number])
    return format_html('<a href="{}">{}</a>', address, ref)


@register.filter
def relative(moment: datetime) -> str:
    """ "5 minutes ago" or "in 2 hours", by the business clock."""
    gap = clock.now() - moment
    if abs(gap) < JUST_NOW:
        text = "just now" if gap >= timedelta() else "within a minute"
    else:
        text = f"{wording.duration(gap)} ago" if gap > timedelta() else f"in {wording.duration(-gap)}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), wording.moment(moment), text)


@register.inclusion_tag("work/_pager.html", takes_context=True)
def pager(context: template.RequestContext, page: Page[Any], of: str, parameter: str = "page") -> dict[str, Any]:
    def address(number: int) -> str:
        query = context.request.GET.copy()
        query.pop("shown", None)
        query[parameter] = str(number)
        return f"?{query.urlencode()}"

    return {
        "page": page,
        "of": of,
        "previous": page.has_previous() and address(page.number - 1),
        "next": page.has_next() and address(page.number + 1),
    }


@register.filter
def gist(incident: Incident) -> str:
    """The summary, without the title that it opens with."""
    return incident.summary.removeprefix(incident.title).lstrip(".: ")
