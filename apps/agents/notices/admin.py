"""The routes of notices, which supervisors edit and try."""

import calendar
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.decorators import action
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget as Ticks

from apps.accounts.access import UserRequest
from apps.agents.models.incidents import domains
from apps.agents.models.notices import NoticeRoute
from apps.agents.notices.sending import send_test
from apps.core import clock, wording
from apps.policy.supervision import may_supervise, supervised_by


class RouteForm(forms.ModelForm):  # type: ignore[type-arg]
    channels = forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in settings.NOTICE_CHANNELS],
        widget=Ticks,
        help_text="A channel is a setting in the environment: NOTICE_CHANNEL_PAGER, holding Apprise URLs, is “pager”.",
    )
    domains = forms.MultipleChoiceField(choices=domains, required=False, widget=Ticks, help_text="Tick none for all.")
    days = forms.TypedMultipleChoiceField(
        choices=list(enumerate(calendar.day_name)),
        coerce=int,
        required=False,
        widget=Ticks,
        help_text="Tick none for all.",
    )


@admin.register(NoticeRoute)
class NoticeRouteAdmin(ModelAdmin):  # type: ignore[misc]
    form = RouteForm
    list_display = ["name", "position", "incidents", "hours", "tells", "minutes_to_acknowledge", "is_on_duty"]
    fieldsets = [
        (None, {"fields": ["name", "enabled", "channels"]}),
        ("Which incidents", {"fields": ["domains", "least_severity", "takes_general"]}),
        ("When", {"fields": ["days", ("starts", "ends")]}),
        ("Who comes next", {"fields": ["position", "minutes_to_acknowledge"]}),
    ]
    actions_submit_line = ["save_and_test"]

    def incidents(self, route: NoticeRoute) -> str:
        return f"{wording.listed(route.domains).capitalize() or 'All'}, from {route.least_severity}"

    def hours(self, route: NoticeRoute) -> str:
        days = ", ".join(calendar.day_abbr[day] for day in route.days) or "Every day"
        return f"{days}, {route.starts:%H:%M} to {route.ends:%H:%M}" if route.starts is not None else days

    def tells(self, route: NoticeRoute) -> str:
        return ", ".join(f"{name} (not set)" if name in route.unknown_channels() else name for name in route.channels)

    @admin.display(description="On duty now", boolean=True)
    def is_on_duty(self, route: NoticeRoute) -> bool:
        return route.enabled and route.is_on_duty(clock.now())

    @action(description="Save and send a test", permissions=["change"])  # type: ignore[untyped-decorator]
    def save_and_test(self, request: UserRequest, route: NoticeRoute) -> None:
        """Sent once the save has committed, so that a slow channel holds no lock."""
        transaction.on_commit(lambda: _test(request, route))

    def save_model(self, request: UserRequest, obj: NoticeRoute, form: Any, change: bool) -> None:
        with supervised_by(request.user):
            super().save_model(request, obj, form, change)

    def has_view_permission(self, request: UserRequest, obj: NoticeRoute | None = None) -> bool:
        return request.user.mids is None and bool(super().has_view_permission(request, obj))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return may_supervise(request.user)

    def has_change_permission(self, request: HttpRequest, obj: NoticeRoute | None = None) -> bool:
        return may_supervise(request.user)

    def has_delete_permission(self, request: HttpRequest, obj: NoticeRoute | None = None) -> bool:
        return may_supervise(request.user)


def _test(request: UserRequest, route: NoticeRoute) -> None:
    if failures := send_test(route, request.user.get_username()):
        messages.error(request, f"The test failed. {' '.join(failures)}")
    else:
        messages.success(request, f"Each channel of “{route.name}” took the test.")
