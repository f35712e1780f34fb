"""Explore: a query built with pickers. Its address holds the whole query, so a link shares it."""

import json
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.answers import ShownAnswer, address_of, sheet_download
from apps.console.pickers import picked, pickers_of
from apps.console.views.errors import problem
from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.visibility import limited_to
from apps.investigations.service import redacted
from apps.queries.answers import Answer
from apps.queries.datasets import TERMINALS
from apps.queries.models import SavedQuery
from apps.queries.query import BadQuery, Query
from apps.tools import boundary
from apps.tools.queries import run_query

FIRST = Query(dataset=TERMINALS, measures=["count"], group_by=["status"])
LONGEST_NAME = 100


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def explore(request: UserRequest) -> HttpResponse:
    """The pickers post, so that a card number that is typed there is masked before it is in an address."""
    query = FIRST
    try:
        query = _query_in(request)
        if request.method == "POST":
            return redirect(address_of(_checked(request, picked(request.POST, query))))
    except boundary.BadArguments as fault:
        return _page(request, query, fault=str(fault))
    return _page(request, query)


@for_readers
@require_safe
def rows(request: UserRequest, form: str) -> HttpResponse:
    try:
        query = _query_in(request)
        return sheet_download(f"{query.dataset}-{clock.today()}", form, _answer(request, query, row_cap=None))
    except boundary.BadArguments as fault:
        return problem(request, 422, "That is not a query", str(fault))
    except SourceUnavailable as failure:
        return problem(request, 503, "The rows cannot be read just now", str(failure))


@for_readers
@require_POST
def save(request: UserRequest) -> HttpResponse:
    """A name that its owner has used before is given to the new query."""
    if not request.user.may_ask:
        raise PermissionDenied("Your role may run queries, but not save them.")
    try:
        query = _query_in(request)
    except boundary.BadArguments as fault:
        return _page(request, FIRST, fault=str(fault))
    if not (name := redacted(request.POST.get("name", ""), request.user).strip()[:LONGEST_NAME]):
        return _page(request, query, fault="Give the query a name to save it under.")
    content = {"stored": query.model_dump(mode="json", exclude_defaults=True), "saved_at": clock.now()}
    content |= {flag: flag in request.POST for flag in ("is_shared", "is_rolling")}
    return redirect("saved-query", SavedQuery.objects.update_or_create(content, owner=request.user, name=name)[0].pk)


@for_readers
@require_safe
def saved(request: UserRequest, number: int) -> HttpResponse:
    found = get_object_or_404(SavedQuery.objects.visible_to(request.user), pk=number)
    return _page(request, found.query(), saved=found)


@for_readers
@require_POST
def forget(request: UserRequest, number: int) -> HttpResponse:
    get_object_or_404(SavedQuery, pk=number, owner=request.user).delete()
    return redirect("explore")


def _query_in(request: UserRequest) -> Query:
    text = request.POST.get("q") or request.GET.get("q")
    try:
        given = json.loads(text) if text else FIRST.model_dump()
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise boundary.BadArguments("The query in this address is cut short or damaged. Ask for the link again.")
    return _checked(request, given)


def _checked(request: UserRequest, given: dict[str, Any]) -> Query:
    with limited_to(_caller(request).view):
        return Query.model_validate(boundary.checked_params(run_query, given))


def _caller(request: UserRequest) -> boundary.Caller:
    return boundary.Caller.of(request.user, "explore")


def _answer(request: UserRequest, query: Query, **options: Any) -> Answer:
    return boundary.read(run_query, query.model_dump(mode="json"), _caller(request), **options).result


def _page(request: UserRequest, query: Query, fault: str = "", saved: SavedQuery | None = None) -> HttpResponse:
    context: dict[str, Any] = {
        "saved": saved,
        "all_saved": SavedQuery.objects.visible_to(request.user).select_related("owner"),
    }
    status = 422 if fault else 200
    try:
        answer = _answer(request, query)
        context |= {"answer": answer, "shown": ShownAnswer(query, answer.columns, answer.rows, answer.all_rows)}
        context["downloads"] = {form: address_of(query, "explore-rows", form) for form in ("csv", "xlsx")}
    except boundary.BadArguments as refusal:
        fault, status = fault or str(refusal), 422
    except SourceUnavailable as failure:
        fault = fault or str(failure)
    try:
        pickers = pickers_of(query)
    except BadQuery:
        query, pickers = FIRST, pickers_of(FIRST)
    context |= {"query": query, "query_text": query.model_dump_json(exclude_defaults=True), "pickers": pickers}
    fault = fault.removeprefix(f"{run_query.name} cannot take these arguments: ")
    return render(request, "explore/explore.html", context | {"fault": fault}, status=status)
