"""The frame around every page. A new page joins the navigation with one line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from apps.accounts.models import User
from apps.agents.actions.tasks import open_among
from apps.agents.audit.reading import may_audit
from apps.agents.models import Action, Recommendation
from apps.policy.supervision import may_supervise


@dataclass(frozen=True)
class Section:
    """A phone has room for four tabs, so a new section goes in the menu."""

    title: str
    url_name: str
    place: Literal["tab", "wide", "menu"] = "menu"  # "wide" is a tab where there is room
    is_for: Callable[[User], bool] = lambda user: True
    waiting: Callable[[], int] | None = None  # for a supervisor


def _sees_everything(user: User) -> bool:
    return user.mids is None


SECTIONS = [
    Section("Home", "home", "tab"),
    Section("Incidents", "incidents", "tab"),
    Section("Approvals", "approvals", "tab", waiting=lambda: Action.objects.awaiting_approval().count()),
    Section("Investigations", "investigations", "tab"),
    Section("Explore", "explore", "wide"),
    Section("Estate", "estate", "wide"),
    Section("Money", "owed"),
    Section("Brief", "brief"),
    Section("Tasks", "tasks", is_for=_sees_everything, waiting=lambda: open_among(Action.objects.all()).count()),
    Section("Watched queries", "watched", is_for=_sees_everything),
    Section("Decisions", "decisions", is_for=_sees_everything),
    Section("Readiness", "readiness", is_for=_sees_everything),
    Section("Measures", "measures", is_for=_sees_everything),
    Section("Risk queue", "risk", is_for=_sees_everything, waiting=lambda: Recommendation.objects.waiting().count()),
    Section("Audit", "audit", is_for=may_audit),
    Section("Inject a fault", "demo-faults", is_for=lambda user: settings.INSIDE_DEMO and may_supervise(user)),
    Section("API", "api:openapi-view"),
    Section("Admin", "admin:index", is_for=lambda user: user.is_staff and _sees_everything(user)),
]


def frame(request: HttpRequest) -> dict[str, Any]:
    def links() -> list[dict[str, Any]]:
        user = getattr(request, "user", None)  # a request that is refused early has none
        if not (isinstance(user, User) and user.may_read):
            return []
        return [_link(section, user, request.path) for section in SECTIONS if section.is_for(user)]

    return {"navigation": links, "is_simulated": settings.READS_DEMO_ESTATE and settings.DEMO_EXAMPLES.exists()}


def _link(section: Section, user: User, path: str) -> dict[str, Any]:
    url = reverse(section.url_name)
    return {
        "title": section.title,
        "place": section.place,
        "url": url,
        "is_current": path == url if section.url_name == "home" else path.startswith(url),
        "waiting": section.waiting() if section.waiting and may_supervise(user) else 0,
    }
