"""What a read tool is: a typed function, declared once, from which every schema and listing derives."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from inspect import cleandoc
from typing import Annotated, Any, Generic, Literal, Self, TypeVar, get_type_hints

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from apps.core import clock
from apps.core.discovery import import_everywhere

ROW_CAP = 500
WINDOW_DAYS = 90
LONGEST_WINDOW = timedelta(days=WINDOW_DAYS, hours=1)  # 90 calendar days may span a change of clocks

Server = Literal["tms", "settlement", "switch", "risk", "infra", "investigator"]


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


A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class ReadTool(Generic[A, R]):
    name: str
    description: str
    server: Server
    arguments: type[A]
    result: type[R]
    query: Callable[[A], R]
    scans_fleet: bool


_tools: dict[str, ReadTool[Any, Any]] = {}


def read_tool(server: Server, *, scans_fleet: bool = False) -> Callable[[Callable[[A], R]], ReadTool[A, R]]:
    """Declare a tool in any app's `read_tools`. Its docstring is what a model or an MCP client is told of it."""

    def register(query: Callable[[A], R]) -> ReadTool[A, R]:
        arguments, result = get_type_hints(query).values()
        tool = ReadTool(query.__name__, cleandoc(query.__doc__ or ""), server, arguments, result, query, scans_fleet)
        if _tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are called {tool.name}.")
        return tool

    return register


def all_tools() -> dict[str, ReadTool[Any, Any]]:
    import_everywhere("read_tools")
    return dict(sorted(_tools.items()))
