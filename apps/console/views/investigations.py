import csv
from typing import Any

from django.conf import settings
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.examples import PATTERNS, demo_examples
from apps.console.views.errors import problem
from apps.core.spreadsheets import csv_cell
from apps.estate.errors import SourceUnavailable
from apps.investigations import service
from apps.investigations.affected import affected_rows
from apps.investigations.models import Investigation, Rating
from apps.investigations.rendering.markdown import as_markdown
from apps.investigations.rendering.tables import blocks_of, shown
from apps.investigations.report import LedgerEntry
from apps.tools.boundary import BadArguments

PAGE_SIZE = 20


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def home(request: UserRequest) -> HttpResponse:
    """Ask, and look back."""
    context: dict[str, Any] = {}
    status = 200
    if request.method == "POST":
        question = request.POST.get("question", "").replace("\r\n", "\n")
        parent = _find(request, request.POST["parent"]) if request.POST.get("parent") else None
        try:
            return redirect("report", service.start_investigation(question, request.user, parent=parent).ref)
        except (service.BadQuestion, service.TooManyRunning) as refusal:
            context = {"refusal": str(refusal), "question": question.replace("\0", ""), "parent": parent}
            status = 422 if isinstance(refusal, service.BadQuestion) else 429
    search = request.GET.get("q", "").strip()
    page = Paginator(service.history(request.user, containing=search), PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {
        "page": page,
        "rows": [(investigation, investigation.report_without_ledger()) for investigation in page],
        "search": search,
        "examples": demo_examples(request.user),
        "patterns": PATTERNS,
    }
    return render(request, "investigations/home.html", context, status=status)


@for_readers
@require_safe
def report(request: UserRequest, ref: str) -> HttpResponse:
    investigation = _find(request, ref)
    visible = Investigation.objects.visible_to(request.user)
    context = {
        "investigation": investigation,
        "report": investigation.report(),
        "parent": visible.filter(pk=investigation.parent_id or 0).first(),
        "follow_ups": visible.filter(parent=investigation).order_by("pk"),
        "time_zone": settings.TIME_ZONE,
    }
    return render(request, "investigations/report.html", context | _rating_context(request, investigation))


@for_readers
@require_safe
def evidence(request: UserRequest, ref: str, number: int) -> HttpResponse:
    investigation = _find(request, ref)
    stored = investigation.ledger.filter(number=number).first()
    if stored is None:
        raise Http404
    entry = LedgerEntry.model_validate(stored.entry)
    data = {name: value for name, value in entry.result.items() if name not in ("capped", "notes")}
    context = {
        "investigation": investigation,
        "entry": entry,
        "arguments": [(name, shown(value)) for name, value in entry.params.items()],
        "blocks": list(blocks_of(data)),
        "time_zone": settings.TIME_ZONE,
    }
    template = "_evidence.html" if "HX-Request" in request.headers else "evidence.html"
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
    if "HX-Request" in request.headers:
        return render(request, "investigations/_rating.html", _rating_context(request, investigation))
    return redirect("report", investigation.ref)


@for_readers
@require_safe
def markdown(request: UserRequest, ref: str) -> HttpResponse:
    investigation = _find(request, ref)
    response = _download(f"{investigation.ref}.md", "text/markdown")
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
    columns, rows = found
    response = _download(f"{investigation.ref}-affected.csv", "text/csv")
    response.write("\ufeff")  # by which Excel knows UTF-8
    csv.writer(response).writerows([csv_cell(cell) for cell in row] for row in [columns, *rows])
    return response


def _find(request: UserRequest, ref: str) -> Investigation:
    try:
        return service.find(ref, request.user)
    except Investigation.DoesNotExist:
        raise Http404 from None


def _rating_context(request: UserRequest, investigation: Investigation) -> dict[str, Any]:
    given = investigation.ratings.filter(user=request.user).values_list("verdict", flat=True).first()
    return {"investigation": investigation, "verdicts": Rating.Verdict.choices, "rating": given}


def _download(filename: str, kind: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(content_type=f"{kind}; charset=utf-8", headers={"Content-Disposition": disposition})
