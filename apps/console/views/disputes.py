from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.console.charts import Bar, Bars
from apps.console.charts.scales import Tone
from apps.core import wording
from apps.core.downloads import download
from apps.domains.payments.disputes import uploads
from apps.domains.payments.disputes.headers import NEEDED
from apps.investigations.models import DisputeFile
from apps.investigations.rendering.labels import outcome_title

FILES_SHOWN = 50
TO_CHECK = ("contradicted", "ambiguous", "unreadable")
TONES: dict[str, Tone] = {"txn.paid": "good", "txn.not_due": "accent", "ambiguous": "quiet", "unreadable": "quiet"}


@for_readers
@require_http_methods(["GET", "HEAD", "POST"])
def home(request: UserRequest) -> HttpResponse:
    context: dict[str, Any] = {"limits": uploads, "kept_for": wording.duration(DisputeFile.KEPT_FOR), "needed": NEEDED}
    if request.method == "POST":
        try:
            if (sent := request.FILES.get("file")) is None:
                raise uploads.UploadRefused("Choose a CSV file or a workbook.")
            content = sent.read(uploads.LARGEST_BYTES + 1)
            file = uploads.upload(sent.name or "", content, request.user, request.POST.get("date_order", ""))
            return redirect("dispute_file", file.pk)
        except uploads.UploadRefused as refusal:
            context["refusal"] = str(refusal)
    context["files"] = uploads.files_of(request.user).defer("first_rows")[:FILES_SHOWN]
    return render(request, "disputes/home.html", context, status=422 if "refusal" in context else 200)


@for_readers
@require_safe
def detail(request: UserRequest, number: int) -> HttpResponse:
    file = get_object_or_404(uploads.files_of(request.user), pk=number)
    bars = [
        Bar(outcome_title(outcome), count, wording.percent(count, file.rows_done), TONES.get(outcome, "warn"))
        for outcome, count in file.tally
    ]
    to_check = sum(count for outcome, count in file.tally if outcome in TO_CHECK)
    context = {"file": file, "summary": Bars("Rows by cause", bars), "to_check": to_check, "limits": uploads}
    return render(request, "disputes/file.html", context)


@for_readers
@require_safe
def answers(request: UserRequest, number: int) -> HttpResponse:
    file = get_object_or_404(uploads.files_of(request.user), pk=number)
    if (text := uploads.answers_as_csv(file)) is None:
        raise Http404
    response = download(f"{file.ref}-answers.csv", "text/csv")
    response.write(text)
    return response
