from typing import Any

from django import forms
from unfold import widgets

from apps.playbooks.models import Playbook


class ToolNames(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return list(dict.fromkeys(super().clean(value).replace(",", " ").split()))


class Terms(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(value or {})

    def clean(self, value: Any) -> Any:
        return super().clean(value) or {}


def _like(name: str, widget: Any, **options: Any) -> Any:
    return Playbook._meta.get_field(name).formfield(widget=widget, **options)  # type: ignore[union-attr]


class DraftForm(forms.Form):
    """It only parses: the service validates, as it does for the API."""

    name = _like("name", widgets.UnfoldAdminTextInputWidget)
    title = _like("title", widgets.UnfoldAdminTextInputWidget)
    domain = _like("domain", widgets.UnfoldAdminSelectWidget)
    pattern = _like("pattern", widgets.UnfoldAdminTextInputWidget, form_class=Terms)
    preconditions = _like("preconditions", widgets.UnfoldAdminTextInputWidget, form_class=Terms)
    recommended_tools = ToolNames(
        required=False,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text="The agent takes these first, and its optional steps only if they are named here.",
    )
    forbidden_tools = ToolNames(
        required=False,
        widget=widgets.UnfoldAdminTextInputWidget,
        help_text="The agent calls a person where it would have used one of these.",
    )
    body = _like("body", widgets.UnfoldAdminTextareaWidget(attrs={"rows": 16}))
    after = forms.IntegerField(required=False, widget=forms.HiddenInput)
