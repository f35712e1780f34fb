"""What playbooks need to know of the agents, which stand above them, and so are reached through a setting."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.utils.module_loading import import_string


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
    values_of: Callable[[str], Collection[str] | None]  # all that a term can be, if that is known


def catalogue() -> Catalogue:
    found: Catalogue = import_string(settings.PLAYBOOK_CATALOGUE)
    return found
