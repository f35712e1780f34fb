"""Money owed, the balance of each settlement day, a merchant's statement, and one payout."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.views.listing import page_of, row_numbers
from apps.console.views.subjects import profile_of, subject_page
from apps.core import clock
from apps.core.downloads import csv_download
from apps.domains.settlement import pages
from apps.domains.settlement.owed import COLUMNS, as_rows
from apps.estate.facts.shapes import WINDOW_DAYS
from apps.investigations import service

ITEMS_A_PAGE, MERCHANTS_SHOWN = 50, 8
BALANCE_DAYS, STATEMENT_DAYS = 7, 30
STATEMENT_COLUMNS = ("settlement_date", "payments", "gross", "mdr", "vat", "net", "paid", "state", "bank_reference")


class Period(forms.Form):
    first = forms.DateField(label="From", widget=forms.DateInput(attrs={"type": "date"}))
    last = forms.DateField(label="To", widget=forms.DateInput(attrs={"type": "date"}))

    @classmethod
    def of(cls, request: UserRequest, usual_days: int) -> "Period":
        usual = {"first": clock.today() - timedelta(days=usual_days), "last": clock.today() - timedelta(days=1)}
        given = {name: service.redacted(request.GET.get(name, "")[:20], request.user) for name in usual}
        return cls({name: given[name] or day.isoformat() for name, day in usual.items()}, label_suffix="")

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and not (0 <= (last - first).days <= WINDOW_DAYS and 1971 <= first.year <= last.year < 2200):
            raise forms.ValidationError(
                f"A period ends on or after its first day, and covers {WINDOW_DAYS} days at most."
            )

    @property
    def dates(self) -> tuple[date, date]:
        return self.cleaned_data["first"], self.cleaned_data["last"]


@for_readers
@require_safe
def owed(request: UserRequest) -> HttpResponse:
    [number] = row_numbers([request.GET.get("page", "")[:6]]) or [1]
    profile = _owed(request, ITEMS_A_PAGE, skip=max(number - 1, 0) * ITEMS_A_PAGE)
    page = page_of(request, range(profile.owed.item_count if profile.owed else 0), ITEMS_A_PAGE)
    if page.number != number:
        profile = _owed(request, ITEMS_A_PAGE, skip=(page.number - 1) * ITEMS_A_PAGE)
    context = {
        "page": page,
        "merchants": profile.owed.by_merchant[:MERCHANTS_SHOWN] if profile.owed else [],
        "is_narrowed": any(request.GET.get(name) for name in ("mid", "cause", "age")),
    }
    return render(request, "subjects/owed.html", context | {"profile": profile})


@for_readers
@require_safe
def owed_csv(request: UserRequest) -> HttpResponse:
    profile = _owed(request, None)
    if not profile.owed or profile.owed.gaps:  # a file cannot say that it is incomplete
        return _refused(profile.unavailable)
    return csv_download(f"owed-{clock.today()}.csv", COLUMNS, as_rows(profile.owed.items))


def _owed(request: UserRequest, most: int | None, skip: int = 0) -> pages.OwedProfile:
    mid, cause, age = (request.GET.get(name) or None for name in ("mid", "cause", "age"))
    wanted = {"cause": cause and cause[:64], "age": age and age[:64], "skip": skip}
    profile = profile_of(lambda key, user: pages.owed(user, most, mid=key, **wanted), mid, request)
    if mid and service.redacted(mid, request.user) != mid:
        raise Http404
    return profile


@for_readers
@require_safe
def balance(request: UserRequest) -> HttpResponse:
    period = Period.of(request, BALANCE_DAYS)
    profile = pages.balance(*period.dates, request.user) if period.is_valid() else None
    context = {"period": period, "profile": profile}
    return render(request, "subjects/balance.html", context, status=200 if profile else 422)


@for_readers
@require_safe
def statement(request: UserRequest, ref: str) -> HttpResponse:
    period = Period.of(request, STATEMENT_DAYS)
    dates = period.dates if period.is_valid() else (clock.today(), clock.today())
    profile = profile_of(lambda mid, user: pages.statement(mid, *dates, user), ref, request)
    if request.GET.get("as") != "csv" or period.errors:
        response = subject_page(request, "statement", profile, {"period": period}, ref)
        response.status_code = 422 if period.errors else 200
        return response
    if not (profile.settled and profile.held_back) or profile.held_back.gaps:
        return _refused(profile.unavailable)
    return csv_download(
        f"statement-{dates[0]}-{dates[1]}.csv", (*STATEMENT_COLUMNS, "currency", "rrn"), _lines(profile)
    )


def _lines(statement: pages.Statement) -> Iterator[list[Any]]:
    """A line for each payout, and then one for each payment that is held back."""
    for day in statement.settled.days if statement.settled else ():
        yield [
            *(getattr(day, name) for name in STATEMENT_COLUMNS),
            statement.settled and statement.settled.currency,
            "",
        ]
    for item in statement.held_back.items if statement.held_back else ():
        if item.kind == "payment":
            yield [item.settlement_date, 1, item.amount, "", "", "", "", "held_back", "", item.currency, item.rrn]


@for_readers
@require_safe
def payout(request: UserRequest, ref: str) -> HttpResponse:
    return subject_page(request, "payout", profile_of(pages.payout, ref, request), {}, ref)


def _refused(reasons: list[str]) -> HttpResponse:
    text = " ".join(["The file would be incomplete, so it was not made.", *reasons])
    return HttpResponse(text, content_type="text/plain; charset=utf-8", status=503)
