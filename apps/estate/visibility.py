"""Merchant scope, applied to every estate query made inside `limited_to`."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import TypeVar

from django.db.models import Model, QuerySet

from apps.estate.errors import SourceUnavailable

Row = TypeVar("Row", bound=Model)


class Owner(Enum):
    """Whose a table's rows are, and so how a merchant scope narrows it."""

    SERIAL = auto()
    MID = auto()
    TID = auto()
    MMS_USER = auto()
    EVERYONE = auto()  # catalogues and the day's milestones, which say nothing of any one merchant
    ACQUIRER = auto()  # never shown under a scope


# From some MIDs to the keys of their rows. Finding them takes the models, so the app supplies the rest as it starts.
key_finders: dict[Owner, Callable[[frozenset[str]], Collection[str | int]]] = {Owner.MID: set}


class OutOfScope(SourceUnavailable):
    def __init__(self) -> None:
        super().__init__("This needs data from beyond the merchants that your account is limited to.")


class View:
    """What someone limited to `mids` may see; with None, everything."""

    def __init__(self, mids: Collection[str] | None) -> None:
        self.mids = None if mids is None else frozenset(mids)
        self._found: dict[Owner, Collection[str | int]] = {}

    def restrict(self, rows: QuerySet[Row], owner: Owner, field: str) -> QuerySet[Row]:
        if self.mids is None or owner is Owner.EVERYONE:
            return rows
        if owner is Owner.ACQUIRER:
            raise OutOfScope  # an empty answer would read as "nothing happened"
        return rows.filter(**{f"{field}__in": self._keys(owner, self.mids)})

    def _keys(self, owner: Owner, mids: frozenset[str]) -> Collection[str | int]:
        if owner not in self._found:
            self._found[owner] = key_finders[owner](mids)
        return self._found[owner]


WHOLE_ESTATE = View(None)
_view: ContextVar[View] = ContextVar("view", default=WHOLE_ESTATE)


def current_view() -> View:
    return _view.get()


def is_limited() -> bool:
    return current_view().mids is not None


@contextmanager
def limited_to(view: View) -> Iterator[None]:
    token = _view.set(view)
    try:
        yield
    finally:
        _view.reset(token)
