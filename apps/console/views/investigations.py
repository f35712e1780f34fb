from collections.abc import Container
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from pydantic import ValidationError

from apps.accounts.access import UserRequest, for_readers
from apps.agents.actions.proposing import ActionRefused, file_suggestion
from apps.agents.models import Action
from apps.console.answers import ShownAnswer, sheet_download
from apps.console.examples import PATTERNS, demo_examples
from apps.console.links import links_in
from apps.console.pictures import pictures_of
from apps.console.scopes import unsealed
from apps.console.views.errors import problem
from apps.core import clock, wording
from apps.core.downloads import csv_download, download
from apps.estate.errors import SourceUnavailable
from apps.investigations import asking, service
from apps.investigations.affected import affected_rows, answer_in_full
from apps.investigations.models import Investigation, Rating
from apps.investigations.rendering import labels
from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.rendering.tables import blocks_of, shown
from apps.investigations.report import LedgerEntry, Report, Status
from apps.investigations.scope.kinds import all_kinds
from apps.tools.boundary import BadArguments
from apps.tools.queries import run_query

PAGE_SIZE = 20
LONGEST_SEARCH = 200
CAME_TO_NOTHING = (
    Action.State.BLOCKED,
    Action.State.REJECTED,
    Action.State.EXPIRED,
    Action.State.WITHDRAWN,
    Action.State.FAILED,
)


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def home(request: UserRequest) -> HttpResponse:
    """Ask, and look back."""
    if request.method == "POST":
        return answer(request, request.POST.get("question", "").replace("\r\n", "\n"))
    return _home(request, {})


def answer(request: UserRequest, question: str) -> HttpResponse:
    """Its report, or the offer of an earlier one, or the reason why it cannot be asked."""
    form, user = request.POST, request.user
    parent = _find(request, form["parent"]) if form.get("parent") else None
    picked = {name: form[name] for name in asking.Picks.model_fields if form.get(name)}
    try:
        if parent:
            return redirect("report", service.start_investigation(question, user, parent=parent).ref)
        scope = unsealed(form["scope"]) if form.get("scope") else None
        started = asking.ask(question, user, picks=_picks(picked), scope=scope, afresh="afresh" in form)
        return redirect("report", started.ref)
    except asking.AlreadyAsked as offer:
        age = wording.duration(clock.now() - offer.earlier.as_of)
        context = {"offer": offer, "report": offer.earlier.report_without_ledger(), "age": age}
        return render(request, "investigations/offer.html", context)
    except (service.BadQuestion, service.TooManyRunning) as refusal:
        kept = {
            "refusal": service.redacted(str(refusal), user),
            "question": service.redacted(question, user),
            "picked": {name: service.redacted(value, user) for name, value in picked.items()},
            "parent": parent,
        }
        return _home(request, kept, 422 if isinstance(refusal, service.BadQuestion) else 429)


def _picks(picked: dict[str, str]) -> asking.Picks:
    try:
        return asking.Picks.model_validate(picked)
    except ValidationError:
        raise service.BadQuestion("The window's start and end are dates with a time, from 1970 on.") from None


def _home(request: UserRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    filters = _filters(request.GET, request)
    found = service.history(
        request.user,
        containing=filters.get("q", ""),
        status=Status(filters["status"]) if "status" in filters else None,
        kind=filters.get("kind", ""),
        own="own" in filters,
    )
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {
        "page": page,
        "rows": [(investigation, investigation.report_without_ledger()) for investigation in page],
        "filters": filters,
        "query": QueryDict(urlencode(filters)),
        "kinds": sorted(all_kinds().values(), key=lambda kind: kind.label),
        "statuses": labels.STATUS.items(),
        "examples": demo_examples(request.user),
        "patterns": PATTERNS,
    }
    return render(request, "investigations/home.html", context, status=status)


def _filters(given: QueryDict, request: UserRequest) -> dict[str, str]:
    choices: dict[str, Container[str]] = {"status": labels.STATUS, "kind": all_kinds(), "own": ["1"]}
    filters = {name: given[name] for name, allowed in choices.items() if given.get(name, "") in allowed}
    words = service.redacted(given.get("q", ""), request.user).strip()[:LONGEST_SEARCH]
    return {name: str(value) for name, value in (filters | {"q": words}).items() if value}


@for_readers
@require_POST
def filter_history(request: UserRequest) -> HttpResponse:
    """By POST, so that a card number that is typed there is masked before it is in an address."""
    return redirect(reverse("investigations", query=_filters(request.POST, request), fragment="history"))


@for_readers
@require_safe
def report(request: UserRequest, ref: str) -> HttpResponse:
    return _report(request, _find(request, ref))


@for_readers
@require_POST
def file_action(request: UserRequest, ref: str, number: int) -> HttpResponse:
    investigation = _find(request, ref)
    try:
        action = file_suggestion(request.user, investigation, number)
    except (ActionRefused, SourceUnavailable) as refusal:
        return _report(request, investigation, not_filed=str(refusal))
    if action.investigation_ref != investigation.ref:
        return _report(request, investigation, not_filed=f"The same action is already under way, as {action.ref}.")
    return redirect(reverse("report", args=[investigation.ref], fragment="actions"))


def _suggestions(request: UserRequest, report: Report) -> list[dict[str, Any]]:
    """Each with the action that was last filed from it."""
    since = Action.objects.visible_to(request.user).filter(created_at__gte=report.as_of, investigation_ref=report.ref)
    has_tools = any(suggested.tool for suggested in report.suggested_actions)
    filed = {action.rationale: action for action in since.order_by("pk")} if has_tools else {}
    standing = {description for description, action in filed.items() if action.state not in CAME_TO_NOTHING}
    return [
        {
            "suggested": one,
            "filed": filed.get(one.description),
            "may_be_filed": request.user.may_ask and one.tool and one.description not in standing,
        }
        for one in report.suggested_actions
    ]


def _report(request: UserRequest, investigation: Investigation, not_filed: str = "") -> HttpResponse:
    report = investigation.report()
    visible = Investigation.objects.visible_to(request.user)
    context: dict[str, Any] = {
        "investigation": investigation,
        "report": report,
        "pictures": pictures_of(report) if report.headline else [],
        "links": links_in(report),
        "suggestions": _suggestions(request, report),
        "not_filed": not_filed,
        "parent": visible.filter(pk=investigation.parent_id or 0).first(),
        "follow_ups": visible.filter(parent=investigation).order_by("pk"),
        "time_zone": settings.TIME_ZONE,
    }
    context |= _rating_context(request, investigation) | {"is_trace": report.scope.kind == "txn"}
    if table := report.answer:
        context["shown"] = ShownAnswer(table.query, table.columns, table.rows, table.row_count)
        context["downloads"] = {form: reverse("report-rows", args=[report.ref, form]) for form in ("csv", "xlsx")}
    return render(request, "investigations/report.html", context, status=409 if not_filed else 200)


@for_readers
@require_safe
def evidence(request: UserRequest, ref: str, number: int) -> HttpResponse:
    investigation = _find(request, ref)
    stored = investigation.ledger.filter(number=number).first()
    if stored is None:
        raise Http404
    entry = LedgerEntry.model_validate(stored.entry)
    data = {name: value for name, value in entry.result.items() if name not in ("capped", "notes")}
    if entry.tool == run_query.name and "columns" in data:
        names = [column["name"] for column in data["columns"]]
        data = {"reading": data["reading"], "rows": [dict(zip(names, row, strict=True)) for row in data["rows"]]}
    context = {
        "investigation": investigation,
        "entry": entry,
        "arguments": [(name, shown(value)) for name, value in entry.params.items()],
        "blocks": list(blocks_of(data)),
        "time_zone": settings.TIME_ZONE,
    }
    template = "_evidence.html" if request.htmx else "evidence.html"
    return render(request, f"investigations/{template}", context)


@for_readers
@require_POST
def rate(request: UserRequest, ref: str) -> HttpResponse:
    investigation = _find(request, ref)
    if not request.user.may_ask:
        raise PermissionDenied("Your role may read reports, but not rate them.")
    if request.POST.get("verdict") not in Rating.Verdict.values or investigation.is_running:
        raise BadRequest("A finished report is rated useful, partly or wrong.")
    service.rate(investigation, request.user, Rating.Verdict(request.POST["verdict"]))
    if request.htmx:
        return render(request, "investigations/_rating.html", _rating_context(request, investigation))
    return redirect("report", investigation.ref)


@for_readers
@require_safe
def markdown(request: UserRequest, ref: str) -> HttpResponse:
    investigation = _find(request, ref)
    response = download(f"{investigation.ref}.md", "text/markdown")
    response.write(as_markdown(investigation.report()))
    return response


@for_readers
@require_safe
def affected(request: UserRequest, ref: str) -> HttpResponse:
    investigation = _find(request, ref)
    try:
        found = affected_rows(investigation, request.user)
    except (SourceUnavailable, BadArguments) as failure:
        return problem(request, 503, "The list cannot be read just now", str(failure))
    if found is None:
        raise Http404
    return csv_download(f"{investigation.ref}-affected.csv", *found)


@for_readers
@require_safe
def rows(request: UserRequest, ref: str, form: str) -> HttpResponse:
    investigation = _find(request, ref)
    try:
        found = answer_in_full(investigation, request.user)
    except (SourceUnavailable, BadArguments) as failure:
        return problem(request, 503, "The rows cannot be read just now", str(failure))
    if found is None:
        raise Http404
    return sheet_download(investigation.ref, form, found)


def _find(request: UserRequest, ref: str) -> Investigation:
    try:
        return service.find(ref, request.user)
    except Investigation.DoesNotExist:
        raise Http404 from None


def _rating_context(request: UserRequest, investigation: Investigation) -> dict[str, Any]:
    given = investigation.ratings.filter(user=request.user).values_list("verdict", flat=True).first()
    return {"investigation": investigation, "verdicts": Rating.Verdict.choices, "rating": given}
