from datetime import datetime
from typing import Annotated

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from ninja import Field, FilterLookup, Query, Schema

from apps.accounts.access import UserRequest
from apps.agents.audit import exporting, verifying
from apps.agents.audit.head import Head
from apps.agents.audit.reading import require_auditor
from apps.agents.models import AuditEntry
from apps.api.inputs import Body, Input, example
from apps.api.routing import Filters, Routes, a_file
from apps.core.downloads import streamed_download
from apps.estate.facts.shapes import Moment

router = Routes(tags=["audit"])
MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


class ChainEntry(Schema):
    number: int
    at: datetime
    kind: str = Field(examples=["action"])
    subject_id: int
    event: str
    actor: str
    row_digest: str
    mac: str


class Period(Input):
    since: Annotated[Moment | None, FilterLookup("at__gte")] = Field(None, description="At or after this time.")
    until: Annotated[Moment | None, FilterLookup("at__lt")] = Field(None, description="Before this time.")


class EntryFilters(Period, Filters):  # type: ignore[misc]
    kind: str | None = Field(None, max_length=16)
    subject_id: int | None = None
    actor: str | None = Field(None, max_length=150)


class Exporting(Period):
    format: exporting.Format = "jsonl"


class Verifying(Body):
    model_config = example(earlier_head=None)

    earlier_head: str | None = Field(
        None, max_length=100, description="A `head` that you kept, to catch a chain cut short."
    )


class Verified(Schema):
    is_intact: bool
    head: str | None = Field(description="The newest entry's number and HMAC. Keep it somewhere else.")
    compared_with: list[str]
    problems: list[str] = Field(description=f"The first {verifying.MOST_PROBLEMS}.")


@router.get("/audit", response=list[ChainEntry])
def list_entries(request: UserRequest, filters: Query[EntryFilters]) -> QuerySet[AuditEntry]:
    """The chain, newest first. The export has each entry's changes."""
    require_auditor(request.user)
    return filters.filter(AuditEntry.objects.defer("changes").order_by("-number"))


@router.post("/audit/verify", response=Verified)
def verify_record(request: UserRequest, asked: Verifying = Verifying()) -> Verified:  # noqa: B008
    """Reads every entry, decision and action. It changes nothing."""
    try:
        earlier = Head.parse(asked.earlier_head) if asked.earlier_head else None
    except ValueError as error:
        raise ValidationError({"earlier_head": str(error)}) from None
    found = verifying.verify(request.user, earlier)
    head, compared_with = str(found.head) if found.head else None, [str(kept) for kept in found.compared_with]
    return Verified(is_intact=found.is_intact, head=head, compared_with=compared_with, problems=found.problems)


@router.get("/audit/export", **a_file(*MEDIA_TYPES.values()))
def export_record(request: UserRequest, asked: Query[Exporting]) -> StreamingHttpResponse:
    """The chain, and then the supervisors' edits."""
    lines = exporting.export(request.user, asked.format, asked.since, asked.until)
    return streamed_download(
        request, exporting.file_name(asked.format, asked.since, asked.until), MEDIA_TYPES[asked.format], lines
    )
