"""The admin's sidebar. A page that is not placed here goes under the last heading, so none is lost."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

# Each heading's models, with their Material Symbols icons.
HEADINGS = {
    "Control": {
        "Policy": "tune",
        "MaintenanceWindow": "construction",
        "NoticeRoute": "alt_route",
        "Breaker": "electric_bolt",
        "Playbook": "menu_book",
    },
    "Learning": {"LearnedParameter": "model_training", "Demotion": "trending_down", "CalibrationCurve": "show_chart"},
    "Models and tools": {"Price": "sell", "OutsideServer": "dns"},
    "Access": {"User": "person", "ApiToken": "key"},
    "Records": {"LogEntry": "history"},
}


def sections(request: HttpRequest) -> list[dict[str, Any]]:
    pages = {page["object_name"]: page for app in admin.site.get_app_list(request) for page in app["models"]}
    home = reverse("admin:index")
    overview = {"title": "Overview", "icon": "dashboard", "link": home, "active": request.path == home}
    items = {
        heading: [_item(pages.pop(name), icon) for name, icon in icons.items() if name in pages]
        for heading, icons in HEADINGS.items()
    }
    items["Records"] += [_item(page, "list_alt") for page in pages.values()]
    return [{"items": [overview]}, *({"title": heading, "items": links} for heading, links in items.items() if links)]


def _item(page: dict[str, Any], icon: str) -> dict[str, Any]:
    return {"title": page["name"], "icon": icon, "link": page["admin_url"]}
