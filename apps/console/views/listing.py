"""What lists share: their pages and their filters."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

MOST_SHOWN = 100

Row = TypeVar("Row", bound=Model)


def page_of(request: HttpRequest, rows: Any, size: int, parameter: str = "page") -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get(parameter))


def still_shown(request: HttpRequest, rows: QuerySet[Row], page: Page[Row]) -> list[Row]:
    """A queue's refresh names the cards on its screen, which stay there to say what became of them."""
    shown = row_numbers(request.GET.getlist("shown")[-MOST_SHOWN:])
    return list(dict.fromkeys([*rows.filter(pk__in=shown).order_by("pk"), *page]))


def row_numbers(texts: Iterable[str]) -> list[int]:
    return [int(text) for text in texts if text.isdecimal() and len(text) < 19]


def one_of(label: str, choices: Iterable[tuple[str, Any]], blank: str) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=[("", blank), *choices], required=False)
