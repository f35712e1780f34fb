"""What a query gives back, as every interface shows it and a report stores it."""

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from apps.estate.facts.shapes import Result, Row
from apps.queries.datasets import Type
from apps.queries.query import Query

Cell = bool | int | float | str | None  # money is text, so that it stays exact; times and days are ISO 8601


class Column(Row):
    name: str
    label: str
    type: Type
    unit: str = ""
    link: str = ""
    is_measure: bool = False


class Vouched(Row):
    """Cells that are the estate's own identifiers, or figures. The boundary leaves this field's values whole."""

    serial_numbers: list[str] = []


class Answer(Result):
    query: Query
    headline: str = Field(description="One sentence with the figure and its unit.")
    reading: str = Field(description="The query in plain words.")
    columns: list[Column]
    rows: list[list[Cell]]
    all_rows: int = Field(description="How many rows there are, after any limit that was asked for.")
    vouched: SkipJsonSchema[Vouched] = Field(default_factory=Vouched, exclude=True, repr=False)

    def summary(self) -> str:
        return self.headline

    def row_count(self) -> int:
        return self.all_rows
