"""What the routes share: their failures, their paging and their filters."""

from collections.abc import Callable
from typing import Annotated, Any, get_origin

from django.db.models import Q
from ninja import FilterSchema, Router
from ninja.pagination import LimitOffsetPagination, paginate
from pydantic import BeforeValidator, Field

from apps.api.errors import Failure
from apps.api.inputs import Input

Ref = Annotated[str, BeforeValidator(lambda row: row.ref)]
Username = Annotated[str, BeforeValidator(str), Field(examples=["olive"])]


class Paging(LimitOffsetPagination):
    class Input(LimitOffsetPagination.Input):
        limit: int = Field(50, ge=1, le=200)
        offset: int = Field(0, ge=0, le=10**9)

    class Output(LimitOffsetPagination.Output):
        count: int = Field(description="Of all pages together.")


class Filters(FilterSchema, Input):  # type: ignore[misc]  # pydantic merges their configs
    """A field is compared with the column of its name, unless it has a `FilterLookup` or a `filter_` method."""


def left_to_the_route(filters: Filters, value: object) -> Q:
    """The `filter_` method of a field that no column answers, or that depends on who asks."""
    return Q()


class Routes(Router):
    """Pages every list, and adds the failures, which all have one shape, to each call's responses."""

    def add_api_operation(  # type: ignore[override]
        self, path: str, methods: list[str], view: Callable[..., Any], *, response: Any, **options: Any
    ) -> None:
        if get_origin(response) is list:
            view = paginate(Paging)(view)
        successes = response if isinstance(response, dict) else {200: response}
        failures = dict.fromkeys((400, 401, 403, 404, 409, 413, 422, 429, 503), Failure)
        super().add_api_operation(path, methods, view, response=successes | failures, **options)


def a_file(*kinds: str) -> dict[str, Any]:
    """The options of a call that returns a file."""
    content = {kind: {"schema": {"type": "string"}} for kind in kinds}
    return {"response": None, "openapi_extra": {"responses": {200: {"content": content}}}}
