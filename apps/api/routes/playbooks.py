from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from ninja import Field, Path, Query, Schema
from ninja import Status as Reply

from apps.accounts.access import UserRequest
from apps.api.inputs import Body, example, refuse_secrets
from apps.api.routing import Filters, Routes, Username
from apps.playbooks import service
from apps.playbooks.models import LONGEST_BODY, Playbook

router = Routes(tags=["playbooks"])
Name = Annotated[str, Field(max_length=64, pattern=r"^[a-z0-9-]+$", examples=["config-pushes"])]
Version = Annotated[int, Field(examples=[1])]
Terms = dict[str, str | list[str] | dict[str, int | float]]


class PlaybookSummary(Schema):
    name: Name
    version: int
    title: str
    domain: str
    status: str = Field(description="draft, active, retired or dismissed")
    source: Playbook.Source
    author: Username | None
    reviewed_by: Username | None
    successes: int
    samples: int
    created_at: datetime
    reviewed_at: datetime | None


class PlaybookInFull(PlaybookSummary):
    pattern: dict[str, Any]
    preconditions: dict[str, Any]
    recommended_tools: list[str]
    forbidden_tools: list[str]
    body: str = Field(description="Markdown.")


class PlaybookFilters(Filters):
    name: Name | None = None
    status: Playbook.Status | None = None
    domain: Playbook.Domain | None = None
    source: Playbook.Source | None = None


class Draft(Body):
    """What is left out, or null, is carried over from the latest version."""

    model_config = example(
        title="Failed pushes", domain="config", pattern={"failure_mode": "push.*"}, body="Push again."
    )

    title: str | None = Field(None, max_length=120)
    domain: Playbook.Domain | None = None
    pattern: Terms | None = None
    preconditions: Terms | None = None
    recommended_tools: list[str] | None = None
    forbidden_tools: list[str] | None = None
    body: str | None = Field(None, max_length=LONGEST_BODY)


class Difference(Schema):
    lines: list[str] = Field(description="A unified diff, without its heading.")


def _playbooks(request: UserRequest) -> QuerySet[Playbook]:
    return Playbook.objects.visible_to(request.user).select_related("author", "reviewed_by")


@router.get("/playbooks", response=list[PlaybookSummary])
def list_playbooks(request: UserRequest, filters: Query[PlaybookFilters]) -> QuerySet[Playbook]:
    """Every version, by name and then newest first."""
    return filters.filter(_playbooks(request).order_by("name", "-version"))


@router.post("/playbooks/{name}/versions", response={201: PlaybookInFull})
def draft_playbook(request: UserRequest, name: Path[Name], draft: Draft) -> Reply[Playbook]:
    """The next version, or the first of a new name. It steers nothing until it is activated."""
    refuse_secrets(request.user, name=name, pattern=draft.pattern, preconditions=draft.preconditions)
    return Reply(201, service.draft(request.user, name, **draft.model_dump(exclude_none=True)))


@router.get("/playbooks/{name}/versions/{version}", response=PlaybookInFull)
def get_playbook(request: UserRequest, name: Path[Name], version: Path[Version]) -> Playbook:
    """A version's content never changes."""
    return _playbooks(request).get(name=name, version=version)


@router.get("/playbooks/{name}/versions/{version}/diff", response=Difference)
def compare_playbooks(
    request: UserRequest, name: Path[Name], version: Path[Version], against: Query[Version]
) -> Difference:
    """What this version changes from the one that `against` names."""
    before, after = (get_playbook(request, name, number) for number in (against, version))
    return Difference(lines=service.difference(before, after))


@router.post("/playbooks/{name}/versions/{version}/activate", response=PlaybookInFull)
def activate_playbook(request: UserRequest, name: Path[Name], version: Path[Version]) -> Playbook:
    """In place of whichever version was active. Activating an old version is how one goes back."""
    service.activate(request.user, playbook := get_playbook(request, name, version))
    return playbook


@router.post("/playbooks/{name}/versions/{version}/withdraw", response=PlaybookInFull)
def withdraw_playbook(request: UserRequest, name: Path[Name], version: Path[Version]) -> Playbook:
    """Retires an active version, or dismisses a draft."""
    service.withdraw(request.user, playbook := get_playbook(request, name, version))
    return playbook
