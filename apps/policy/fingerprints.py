"""A fingerprint's key means nothing to a reader. The app that makes the keys says here how to put one in words."""

from collections.abc import Callable

Describer = Callable[[str], str]

_describers: list[Describer] = []


def describer(describe: Describer) -> Describer:
    _describers.append(describe)
    return describe


def in_words(key: str) -> str:
    return next(filter(None, (describe(key) for describe in _describers)), key) if key else ""
