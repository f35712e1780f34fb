"""Outside MCP servers, edited from here because saving one must heed "local only", which tools cannot see."""

from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html_join
from unfold.admin import ModelAdmin

from apps.estate.errors import SourceUnavailable
from apps.policy.switches import is_local_only
from apps.tools.models import OutsideServer


class OutsideServerForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        """Asks the server for its tools, unless it is being switched off: that must work while it is down."""
        from apps.tools.outside import fetch_offers

        super().clean()
        if self.errors or not self.cleaned_data["is_enabled"]:
            return self.cleaned_data
        if is_local_only():
            raise forms.ValidationError('No outside server is contacted under "local only". Save it as not enabled.')
        server = OutsideServer(**self.cleaned_data)
        try:
            offers = fetch_offers(server)
        except SourceUnavailable as error:
            raise forms.ValidationError(str(error)) from None
        for name in server.allowed:
            if name not in offers:
                self.add_error("allowed_tools", f"It has no tool {name}. It offers: {', '.join(offers) or 'none'}.")
            elif objection := offers[name].objection:
                self.add_error("allowed_tools", f"{name} cannot be allowed: {objection}.")
        self.instance.offered = {name: offer.model_dump() for name, offer in offers.items()}
        return self.cleaned_data


@admin.register(OutsideServer)
class OutsideServerAdmin(ModelAdmin):  # type: ignore[misc]
    form = OutsideServerForm
    list_display = ["name", "url", "allowed_tools", "is_enabled"]
    readonly_fields = ["token", "tools_on_offer"]

    @admin.display(description="Token")
    def token(self, server: OutsideServer) -> str:
        variable = server.token_variable if server.name else "MCP_OUTSIDE_TOKEN_ and its name in capitals"
        return f"If it needs one, put it in the environment as {variable}."

    @admin.display(description="Tools on offer")
    def tools_on_offer(self, server: OutsideServer) -> str:
        rows = (
            (name, offer["description"], f" Cannot be allowed: {offer['objection']}." if offer["objection"] else "")
            for name, offer in sorted(server.offered.items())
        )
        return format_html_join("", "<p><b>{}</b> {}<i>{}</i></p>", rows) or "Save to see them."

    def has_view_permission(self, request: Any, obj: OutsideServer | None = None) -> bool:
        return request.user.mids is None and bool(super().has_view_permission(request, obj))

    def has_add_permission(self, request: Any) -> bool:
        return request.user.mids is None and bool(super().has_add_permission(request))

    def has_change_permission(self, request: Any, obj: OutsideServer | None = None) -> bool:
        return request.user.mids is None and bool(super().has_change_permission(request, obj))
