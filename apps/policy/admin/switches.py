from django.contrib import admin, messages
from django.core.exceptions import BadRequest, ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from apps.accounts.access import UserRequest
from apps.core.record_admin import RecordAdmin
from apps.policy.models import Switch
from apps.policy.switches import set_switch

POSITIONS = {"on": True, "off": False}


@require_POST
def throw(request: UserRequest) -> HttpResponse:
    """A button names the position that it wants, so a second click, or a stale page, undoes nothing."""
    position, name = request.POST.get("position", ""), request.POST.get("name", "")
    standing, seen = Switch.objects.filter(name=name, is_on=True).first(), request.POST.get("thrown_at")
    if position == "off" and seen and standing and standing.changed_at and standing.changed_at.isoformat() != seen:
        messages.error(
            request, f"{standing.changed_by} threw “{standing}” again after you opened the page. It stays on."
        )
        return redirect("admin:index")
    try:
        switch = set_switch(request.user, name, POSITIONS[position])
    except (KeyError, ValidationError):
        raise BadRequest("There is no such switch or position.") from None
    messages.success(request, f"“{switch}” is {position}.")
    return redirect("admin:index")


@admin.register(Switch)
class SwitchAdmin(RecordAdmin):
    """It has no pages of its own: the buttons are on the admin's first page."""

    def has_module_permission(self, request: UserRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [path("throw/", self.admin_site.admin_view(throw), name="policy_switch_throw")]
