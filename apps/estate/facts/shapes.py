"""The types in which facts are asked for and handed up."""

from abc import abstractmethod
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from apps.core import clock

ROW_CAP = 500
WINDOW_DAYS = 90
LONGEST_WINDOW = timedelta(days=WINDOW_DAYS, hours=1)  # 90 calendar days may span a change of clocks
NO_FILTER = frozenset({"", "null", "NULL", "None", "undefined", "all", "any", "*"})  # as forms and models say it
VERBATIM = "verbatim"  # annotates an argument of which those words are values like any other


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 2200:
        raise ValueError("the year must be from 1970 to 2200")
    return clock.as_utc(moment)


Moment = Annotated[datetime, AfterValidator(_in_utc), Field(description="ISO 8601; business time if it has no offset")]
RowId = Annotated[int, Field(ge=0, lt=2**63)]


class Arguments(BaseModel):
    """Keep them flat, with scalar values: small models and their clients cannot pass anything deeper."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        str_max_length=200,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @classmethod
    def as_meant(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Without the optional arguments that ask for no filter. Taken as values, they would match nothing."""
        optional = {
            name for name, field in cls.model_fields.items() if not (field.is_required() or VERBATIM in field.metadata)
        }
        return {
            name: value
            for name, value in given.items()
            if not (name in optional and (value is None or (isinstance(value, str) and value.strip() in NO_FILTER)))
        }


class Window(Arguments):
    """From `start` up to, and without, `end`."""

    start: Moment
    end: Moment

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.end <= self.start:
            raise ValueError("the window must end after it starts")
        if self.end - self.start > LONGEST_WINDOW:
            raise ValueError(f"a window covers {WINDOW_DAYS} days at most")
        return self

    def covering(self, column: str) -> dict[str, datetime]:
        return {f"{column}__gte": self.start, f"{column}__lt": self.end}


class Row(BaseModel):
    model_config = ConfigDict(validate_by_name=True, defer_build=True)


class Result(Row):
    capped: bool = Field(default=False, description="A list was cut at the row cap. Counts still cover every row.")
    notes: list[str] = Field(default=[], description="What the estate lacked, and what was left out for it.")

    @abstractmethod
    def summary(self) -> str:
        """One sentence, for the ledger."""

    def row_count(self) -> int:
        lists = [value for name, value in self if isinstance(value, list) and name != "notes"]
        return sum(map(len, lists)) if lists else 1
