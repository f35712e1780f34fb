"""The frame around every page. A new page joins the navigation with one line here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from apps.accounts.models import User


@dataclass(frozen=True)
class Section:
    title: str
    url_name: str
    is_for: Callable[[User], bool] = lambda user: user.may_read


SECTIONS = [
    Section("Investigations", "investigations"),
    Section("Estate", "estate"),
    Section("API", "api:openapi-view"),
    Section("Admin", "admin:index", lambda user: user.is_staff and user.mids is None),
]


def frame(request: HttpRequest) -> dict[str, Any]:
    def links() -> list[dict[str, Any]]:
        user = getattr(request, "user", None)  # a request that is refused early has none
        urls = {s.title: reverse(s.url_name) for s in SECTIONS if isinstance(user, User) and s.is_for(user)}
        return [{"title": title, "url": url, "is_current": request.path.startswith(url)} for title, url in urls.items()]

    return {"navigation": links, "is_simulated": settings.READS_DEMO_ESTATE and settings.DEMO_EXAMPLES.exists()}
