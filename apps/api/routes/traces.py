"""One payment's trail, or those of a file of disputes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import reverse
from ninja import Field, File, Form, Path, Query, Schema, UploadedFile
from ninja import Status as Reply
from ninja.errors import HttpError

from apps.accounts.access import UserRequest
from apps.api.inputs import by_ref, example
from apps.api.routing import Filters, Routes, a_file
from apps.core.downloads import download
from apps.domains.payments.disputes import uploads
from apps.domains.payments.tools import trace_transaction
from apps.estate.facts.payments.traces import PaymentKey
from apps.estate.facts.tracing.results import TraceResult
from apps.investigations.models import DisputeFile
from apps.investigations.report import Status
from apps.tools import boundary

router = Routes(tags=["traces"])
FileRef = Annotated[str, Field(examples=["DIS-1"])]


class TraceKey(PaymentKey):
    """An RRN, a core id, an auth code, a reference, an amount with a window, a shop or the last four digits, or a TID
    and a window with a STAN or an invoice.
    """

    model_config = example(rrn="612345678900")


class Disputes(Schema):
    ref: FileRef
    name: str
    status: Status
    error: str
    row_count: int
    rows_done: int
    tally: list[tuple[str, int]] = Field(description="Each outcome with its count, commonest first.")
    notes: list[str]
    created_at: datetime


class DisputesInFull(Disputes):
    first_rows: list[dict[str, Any]] = Field(description=f"The first {uploads.ROWS_SHOWN} answers, in brief.")


class DisputeFilters(Filters):
    status: Status | None = None


@router.post("/traces", response=TraceResult)
def trace_payment(request: UserRequest, key: TraceKey) -> TraceResult:
    """Follows one payment from the switch to the bank, and names its first break. It changes nothing."""
    caller = boundary.Caller.of(request.user, "api")
    return boundary.read(trace_transaction, key.model_dump(exclude_none=True), caller).result


@router.post("/disputes", response={202: DisputesInFull})
def upload_disputes(
    request: UserRequest,
    response: HttpResponse,
    file: File[UploadedFile],
    date_order: Form[Literal["", "dmy", "mdy"]] = "",
) -> Reply[DisputeFile]:
    """Queues a CSV or xlsx file. Read it until its `status` is no longer `running`, and then fetch its answers."""
    if (file.size or 0) > uploads.LARGEST_BYTES:
        raise HttpError(413, uploads.TOO_LARGE)
    queued = uploads.upload(file.name or "", file.read(), request.user, date_order)
    response["Location"] = reverse("api:get_disputes", args=[queued.ref])
    return Reply(202, queued)


@router.get("/disputes", response=list[Disputes])
def list_disputes(request: UserRequest, filters: Query[DisputeFilters]) -> QuerySet[DisputeFile]:
    """Your own files, newest first."""
    return filters.filter(uploads.files_of(request.user).defer("first_rows"))


@router.get("/disputes/{ref}", response=DisputesInFull)
def get_disputes(request: UserRequest, ref: Path[FileRef]) -> DisputeFile:
    """How far it has got, and what it found."""
    return by_ref(uploads.files_of(request.user), ref, "DIS-")


@router.get("/disputes/{ref}/answers.csv", **a_file("text/csv"))
def get_answers(request: UserRequest, ref: Path[FileRef]) -> HttpResponse:
    """The file's rows, redacted, each with its answer."""
    file = get_disputes(request, ref)
    if (text := uploads.answers_as_csv(file)) is None:
        raise HttpError(409, f"{file.ref} has no answers: its status is {file.status}.")
    return download(f"{file.ref}-answers.csv", "text/csv", text)
