"""What the estate holds, for the apps below it: a window, a playbook or a scope that names nothing is refused."""

from typing import Protocol

from django.conf import settings
from django.utils.module_loading import import_string


class Directory(Protocol):
    """Each answer is None while the estate cannot say, since that is no reason to refuse."""

    def terminals_with(self, attribute: str, value: str) -> int | None:
        """`attribute` is `mid`, `serial_number`, one that segments are made of, or nothing for all."""

    def values_of(self, attribute: str) -> list[str] | None: ...

    def unknown_mids(self, mids: list[str]) -> list[str] | None: ...


def directory() -> Directory:
    found: Directory = import_string(settings.ESTATE_DIRECTORY)()
    return found
