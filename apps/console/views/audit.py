"""The audit record: its newest entries, a check of the chain, and the export."""

from collections.abc import AsyncIterator, Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any

from asgiref.sync import sync_to_async
from django import forms
from django.core.handlers.asgi import ASGIRequest
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.audit import exporting, head
from apps.agents.audit.reading import PAGE, require_auditor
from apps.agents.audit.verifying import verify
from apps.agents.models import AuditEntry
from apps.console.views.listing import page_of
from apps.core import clock

PAGE_SIZE = 20
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


def _day(label: str) -> forms.DateField:
    bounds = [MinValueValidator(date(1971, 1, 1)), MaxValueValidator(date(2200, 1, 1))]
    return forms.DateField(label=label, required=False, validators=bounds, widget=forms.DateInput({"type": "date"}))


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
    lines = exporting.export(request.user, kind, first and clock.at(first), last and clock.at(last + timedelta(days=1)))
    disposition = f'attachment; filename="tillwatch-audit-{clock.today()}.{kind}"'
    headers = {"Content-Type": f"{MEDIA_TYPES[kind]}; charset=utf-8", "Content-Disposition": disposition}
    return StreamingHttpResponse(_in_pages(lines) if isinstance(request, ASGIRequest) else lines, headers=headers)


async def _in_pages(lines: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would gather a plain iterator whole before it sent a byte."""
    while page := await sync_to_async(lambda: "".join(islice(lines, PAGE)))():
        yield page


def _page(request: UserRequest, status: int = 200, **context: Any) -> HttpResponse:
    entries = page_of(request, AuditEntry.objects.defer("changes").order_by("-number"), PAGE_SIZE)
    usual = {"head": head.current(), "page": entries, "verifying": VerifyForm(), "exporting": ExportForm()}
    return render(request, "actions/audit.html", usual | context, status=status)
