from typing import Generic, TypeVar

from django.db.models import Model, QuerySet
from ninja import Field, Schema

Item = TypeVar("Item")
Row = TypeVar("Row", bound=Model)


class Paging(Schema):
    limit: int = Field(50, ge=1, le=200)
    offset: int = Field(0, ge=0, le=10**9)

    def of(self, rows: QuerySet[Row]) -> QuerySet[Row]:
        return rows[self.offset : self.offset + self.limit]


class Page(Schema, Generic[Item]):
    items: list[Item]
    count: int = Field(description="Of all pages together.")
