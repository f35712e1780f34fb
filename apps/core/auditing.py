"""Who the log of edits names."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def acting_as(user: Any) -> Iterator[None]:
    from auditlog.context import set_actor

    with set_actor(user):
        yield
