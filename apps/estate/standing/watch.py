"""Which faults a piece of work has met, even if it caught them and carried on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from apps.estate.standing.faults import Fault


@dataclass
class Watch:
    faults: list[Fault] = field(default_factory=list)
    refused: list[Fault] = field(default_factory=list)  # those for which a read was refused

    def pass_on(self) -> None:
        for fault in self.faults:
            meet(fault, is_refused=fault in self.refused)


_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)
_is_checked: ContextVar[bool] = ContextVar("is_checked", default=True)


def meet(fault: Fault, *, is_refused: bool = False) -> None:
    if watch := _watch.get():
        for met in (watch.faults, watch.refused) if is_refused else (watch.faults,):
            if fault not in met:
                met.append(fault)


@contextmanager
def watching() -> Iterator[Watch]:
    """An outer watch learns of nothing that is not passed on."""
    token = _watch.set(watch := Watch())
    try:
        yield watch
    finally:
        _watch.reset(token)


@contextmanager
def unchecked() -> Iterator[None]:
    """For reads from which nothing is concluded: looking up a name, copying a table, and the checks themselves."""
    token = _is_checked.set(False)
    try:
        yield
    finally:
        _is_checked.reset(token)


def is_checked() -> bool:
    return _is_checked.get()
