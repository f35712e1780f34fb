"""What has been learned from an estate's rows, kept for a short while in each process."""

import time
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from django.db import connections

from apps.core.databases import ESTATE_ALIASES

T = TypeVar("T")
P = ParamSpec("P")

KEPT_SECONDS = 300
PARTIAL_SECONDS = 20  # for what was learned while some database did not answer

_kept: dict[Hashable, tuple[float, Any]] = {}
_last_failure = {"at": float("-inf")}


def remembered(work: Callable[P, T]) -> Callable[P, T]:
    """By its arguments, which are given by position."""

    @wraps(work)
    def recalled(*args: P.args, **kwargs: P.kwargs) -> T:
        key, now = (work, args, estate_in_use()), time.monotonic()
        entry = _kept.get(key)
        if entry is None or entry[0] < now:
            value = work(*args, **kwargs)
            is_partial = _last_failure["at"] > now - PARTIAL_SECONDS
            entry = _kept[key] = time.monotonic() + (PARTIAL_SECONDS if is_partial else KEPT_SECONDS), value
        return cast(T, entry[1])

    return recalled


def address_of(alias: str) -> tuple[Any, ...]:
    config = connections.settings[alias]
    return config["NAME"], config.get("HOST"), config.get("PORT")


def estate_in_use() -> Hashable:
    return tuple(map(address_of, ESTATE_ALIASES))


def note_failure() -> None:
    _last_failure["at"] = time.monotonic()


def forget() -> None:
    _kept.clear()
