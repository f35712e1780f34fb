"""Telling whoever waits how far a slow question has got."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN_REPORTS = 2.0

_listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


@contextmanager
def reported(listener: Callable[[str], object], every: float = SECONDS_BETWEEN_REPORTS) -> Iterator[None]:
    """It is given a sentence now and then, and none if the work is quick. It may stop the work by raising."""
    last = time.monotonic()

    def spaced(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= every:
            last = time.monotonic()
            listener(text)

    token = _listener.set(spaced)
    try:
        yield
    finally:
        _listener.reset(token)


def report(text: str) -> None:
    if listener := _listener.get():
        listener(text)


def through(pieces: Sequence[T], doing: str) -> Iterator[T]:
    for number, piece in enumerate(pieces, start=1):
        report(f"{doing}: part {number:,} of {len(pieces):,}.")
        yield piece
