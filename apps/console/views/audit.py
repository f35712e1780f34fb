"""The audit record: its newest entries, a check of the chain, and the export."""

import json
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.audit import exporting, head
from apps.agents.audit.reading import require_auditor
from apps.agents.audit.verifying import verify
from apps.agents.models import Action, AuditEntry, Decision
from apps.console.views.listing import one_of, page_of
from apps.core import clock
from apps.core.downloads import streamed_download
from apps.investigations.rendering.labels import title_of
from apps.policy.models import Agent

PAGE_SIZE = 20
EVENTS_SAMPLED = 2000
# As the page shows them, and without the code in brackets.
AGENTS_BY_NAME = {name.casefold(): code for code, label in Agent.choices for name in (label, label.partition(" (")[0])}
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


def _day(label: str) -> forms.DateField:
    bounds = [MinValueValidator(date(1971, 1, 1)), MaxValueValidator(date(2200, 1, 1))]
    return forms.DateField(label=label, required=False, validators=bounds, widget=forms.DateInput({"type": "date"}))


class EntryFilter(forms.Form):
    actor = forms.CharField(
        label="Person or agent",
        required=False,
        max_length=150,
        widget=forms.SearchInput({"placeholder": "Person or agent"}),
    )
    event = one_of("Event", [], "Any event")
    day = _day("Day")

    def __init__(self, request: UserRequest) -> None:
        super().__init__(request.GET)
        lately = AuditEntry.objects.order_by("-number").values_list("event", flat=True)[:EVENTS_SAMPLED]
        events = {*Action.State.values, *lately}
        self.fields["event"] = one_of("Event", [(each, title_of(each)) for each in sorted(events)], "Any event")

    def condition(self) -> Q:
        if not self.is_valid():
            return Q(pk__in=[])
        actor, event, day = (self.cleaned_data[name] for name in ("actor", "event", "day"))
        actor = AGENTS_BY_NAME.get(actor.casefold(), actor)
        start, end = clock.day_bounds(day) if day else (None, None)
        wanted = {"actor__iexact": actor, "event": event, "at__gte": start, "at__lt": end}
        return Q(**{lookup: value for lookup, value in wanted.items() if value})


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, name) for name in MEDIA_TYPES])
    first = _day("First day")
    last = _day("Last day")

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", "The last day is before the first.")


class VerifyForm(forms.Form):
    earlier = forms.CharField(label="A head that you kept earlier (optional)", required=False, max_length=100)

    def clean_earlier(self) -> head.Head | None:
        try:
            return head.Head.parse(text) if (text := self.cleaned_data["earlier"]) else None
        except ValueError:
            raise forms.ValidationError("A head is an entry's number, a colon and its HMAC, as shown above.") from None


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def record(request: UserRequest) -> HttpResponse:
    """Verifying reads every row, so it waits to be asked."""
    require_auditor(request.user)
    form = VerifyForm(request.POST if request.method == "POST" else None)
    verification = verify(request.user, form.cleaned_data["earlier"]) if form.is_valid() else None
    return _page(request, verifying=form, verification=verification)


@for_readers
@require_safe
def export(request: UserRequest) -> Any:
    require_auditor(request.user)
    form = ExportForm(request.GET)
    if not form.is_valid():
        return _page(request, status=422, exporting=form)
    kind, first, last = (form.cleaned_data[name] for name in ("format", "first", "last"))
    since, until = first and clock.at(first), last and clock.at(last + timedelta(days=1))
    lines = exporting.export(request.user, kind, since, until)
    return streamed_download(request, exporting.file_name(kind, since, until), MEDIA_TYPES[kind], lines)


def _described(entries: Sequence[AuditEntry]) -> list[tuple[AuditEntry, str, str]]:
    """Each with what it is about, and the note that was left with it."""
    ids = {entry.subject_id for entry in entries}
    about = {("action", row.pk): row.summary for row in Action.objects.filter(pk__in=ids)}
    decisions = Decision.objects.filter(pk__in=ids).values_list("pk", "incident__title")
    about |= {("decision", pk): title for pk, title in decisions}
    return [(each, about.get((each.kind, each.subject_id), ""), _note_in(each)) for each in entries]


def _note_in(entry: AuditEntry) -> str:
    try:
        changes = json.loads(entry.changes)
        return str(changes.get("note") or changes.get("explanation") or "")
    except (ValueError, AttributeError):  # it was tampered with, which verifying shows
        return ""


def _page(request: UserRequest, status: int = 200, **context: Any) -> HttpResponse:
    filters = EntryFilter(request)
    entries = page_of(request, AuditEntry.objects.filter(filters.condition()).order_by("-number"), PAGE_SIZE)
    usual: dict[str, Any] = {
        "head": head.current(),
        "page": entries,
        "verifying": VerifyForm(),
        "exporting": ExportForm(),
    }
    usual |= {"filters": filters, "entries": _described(entries)}
    return render(request, "actions/audit.html", usual | context, status=status)
