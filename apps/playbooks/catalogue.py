"""What playbooks need to know of the agents, which stand above them and so register it in a `playbook_catalogue`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from apps.core.discovery import import_everywhere


@dataclass(frozen=True)
class PastIncident:
    ref: str
    summary: str
    status: str
    opened_at: datetime
    fingerprint: Mapping[str, str | None]


@dataclass(frozen=True)
class Catalogue:
    tools_of: Callable[[str], Iterable[str]]  # by domain
    incidents_of: Callable[[str, int], Iterable[PastIncident]]  # the latest so many of a domain

    def __post_init__(self) -> None:
        _registered[:] = [self]


_registered: list[Catalogue] = []


def catalogue() -> Catalogue:
    import_everywhere("playbook_catalogue")
    return _registered[0]
