"""Users and tokens, for superusers alone: whoever may edit a user can give themselves anything."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminRadioSelectWidget,
    UnfoldAdminTextareaWidget,
)

from apps.accounts import tokens
from apps.accounts.models import ApiToken, User, validate_merchants
from apps.core import wording

admin.site.unregister(Group)  # the roles are fixed


class ScopedUserForm(UserChangeForm):  # type: ignore[misc]
    """The whole estate is a choice that someone makes, never the meaning of an empty box."""

    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"), label="Roles", required=False, widget=UnfoldAdminCheckboxSelectMultipleWidget
    )
    reach = forms.ChoiceField(
        label="Sees",
        choices={"listed": "Only the merchants below", "estate": "The whole estate"},
        widget=UnfoldAdminRadioSelectWidget,
    )
    listed_mids = forms.CharField(
        label="MIDs", required=False, help_text="One a line.", widget=UnfoldAdminTextareaWidget({"rows": 4})
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        mids = self.instance.merchants
        self.initial |= {"reach": "estate" if mids is None else "listed", "listed_mids": "\n".join(mids or [])}

    def clean_listed_mids(self) -> list[str]:
        mids = sorted(set(self.cleaned_data["listed_mids"].replace(",", " ").split()))
        validate_merchants(mids)
        if mids and self.cleaned_data.get("reach") == "estate":
            raise forms.ValidationError("Empty this list to show the whole estate, or choose only these merchants.")
        return mids

    def save(self, commit: bool = True) -> Any:
        self.instance.merchants = None if self.cleaned_data["reach"] == "estate" else self.cleaned_data["listed_mids"]
        return super().save(commit)


class SuperusersOnly(ModelAdmin):  # type: ignore[misc]
    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return isinstance(request.user, User) and request.user.is_superuser and request.user.mids is None

    has_view_permission = has_add_permission = has_change_permission = has_module_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # the audit trail names them; deactivate or revoke


@admin.register(User)
class UserAdmin(SuperusersOnly, DjangoUserAdmin):  # type: ignore[type-arg]
    form, add_form, change_password_form = ScopedUserForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "role_names", "sees", "is_active", "last_login"]
    add_fieldsets = DjangoUserAdmin.add_fieldsets
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "groups", "reach", "listed_mids", "is_staff", "is_superuser"]}),
    ]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.merchants = []  # nothing, until the next page says what
        super().save_model(request, obj, form, change)

    def sees(self, user: User) -> str:
        return "the whole estate" if user.mids is None else wording.count(len(user.mids), "merchant")


@admin.register(ApiToken)
class ApiTokenAdmin(SuperusersOnly):
    list_display = fields = readonly_fields = ["prefix", "user", "label", "expires_at", "last_used_at", "revoked_at"]
    actions = ["revoke"]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # `manage.py token` issues them

    @admin.action(description="Revoke the selected tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[ApiToken]) -> None:
        self.message_user(request, f"Revoked {wording.count(tokens.revoke(chosen), 'token')}.")
