"""What tools share when they read: capped samples, and columns that an estate may lack."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from django.db.models import QuerySet
from pydantic import ValidationError

from apps.estate import standing
from apps.estate.columns import missing_fields
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.shapes import Row
from apps.estate.models import EstateModel
from apps.estate.names import own_name
from apps.estate.standing import Check, Fault
from apps.estate.standing.watch import Watch
from apps.estate.visibility import current_view

SomeRow = TypeVar("SomeRow", bound=Row)
T = TypeVar("T")
P = ParamSpec("P")

FEW_ROWS = 5

# For `frames`. The cache lies in a layer above, and adds its module's name as it starts.
caches: list[str] = []


@dataclass
class Call:
    row_cap: int | None
    shared: dict[Hashable, Any] = field(default_factory=dict)  # with the other calls of one investigation
    notes: list[str] = field(default_factory=list)


_call: ContextVar[Call | None] = ContextVar("call", default=None)


@contextmanager
def during(call: Call) -> Iterator[None]:
    token = _call.set(call)
    try:
        yield
    finally:
        _call.reset(token)


def note(text: str) -> None:
    """Say what this result lacks. A report lists it among its limitations."""
    if (call := _call.get()) and text not in call.notes:
        call.notes.append(text)


def once(work: Callable[P, T]) -> Callable[P, T]:
    """Done once for the same arguments in one investigation, whichever of its tools asks. Outside any, every time."""

    @wraps(work)
    def shared(*args: P.args, **kwargs: P.kwargs) -> T:
        if not (call := _call.get()):
            return work(*args, **kwargs)
        if (key := (work, current_view(), args, *kwargs.items())) not in call.shared:
            try:
                with during(own := Call(call.row_cap, call.shared)), standing.watching() as met:
                    call.shared[key] = work(*args, **kwargs), own.notes, met
            finally:
                met.pass_on()
        value, notes, met = cast(tuple[T, list[str], Watch], call.shared[key])
        met.pass_on()
        for text in notes:
            note(text)
        return value

    return shared


def present(model: type[EstateModel], *names: str) -> list[str]:
    """Those of `names` that this estate has, and fills. The rest are noted."""
    missing, found = missing_fields(model, names), []
    for name in names:
        if name in missing:
            note(text := f"The estate has no column {name} in {model._meta.db_table}.")
            standing.meet(Fault(Check.EMPTY, model.source, own_name(model), text, name, is_accepted=True))
        elif fault := standing.emptiness(model, name):
            note(fault.text)
        else:
            found.append(name)
    return found


def fetch(rows: QuerySet[Any, Any], shape: type[SomeRow]) -> list[SomeRow]:
    """Every row, with just the columns that `shape` names; a `validation_alias` reaches across a join.

    A field with a default is one that the tool can do without. If any other is missing, the read fails.
    """
    fields = {str(info.validation_alias or name): info for name, info in shape.model_fields.items()}
    optional = [name for name, info in fields.items() if not info.is_required()]
    columns = [name for name in fields if name not in optional] + present(rows.model, *optional)
    read, unreadable = [], 0
    for row in rows.values(*columns):
        try:
            read.append(shape.model_validate(row))
        except ValidationError as error:  # its text would quote the row, so only the column is named
            column = ".".join(map(str, error.errors()[0]["loc"][:1])) or "content"
            note(f"Rows of {rows.model._meta.db_table} whose {column} cannot be read were left out.")
            unreadable += 1
    if unreadable > max(len(read), FEW_ROWS):  # or what is left would pass for all that there is
        raise SourceUnavailable(f"Most rows of {rows.model._meta.db_table} cannot be read, for their {column}.")
    return read


def sample(rows: QuerySet[Any, Any], shape: type[SomeRow]) -> list[SomeRow]:
    """As `fetch`, but no more than will be shown."""
    return fetch(rows[shown()], shape)


def shown() -> slice:
    """One row past the cap at most, by which the boundary knows that it cut the list."""
    call = _call.get()
    return slice(call.row_cap + 1 if call and call.row_cap else None)
