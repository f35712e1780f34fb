from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import QuerySet
from ninja import Field, Schema

from apps.api.inputs import Input

Item = TypeVar("Item")
Listing = dict[str, Any]  # a Page, before its rows are put into their schema


class Page(Schema, Generic[Item]):
    items: list[Item]
    count: int = Field(description="Of all pages together.")


class Paging(Input):
    lookups: ClassVar[dict[str, str]] = {}  # the fields that narrow the rows by themselves, and how

    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)

    def page(self, rows: QuerySet[Any] | list[Any]) -> Listing:
        if not isinstance(rows, list):
            given = self.model_dump(include=set(self.lookups), exclude_none=True)
            rows = rows.filter(**{self.lookups[name]: value for name, value in given.items()})
        count = len(rows) if isinstance(rows, list) else rows.count()
        return {"items": list(rows[self.offset : self.offset + self.limit]), "count": count}


def equal(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def between(column: str) -> dict[str, str]:
    return {"since": f"{column}__gte", "until": f"{column}__lt"}
