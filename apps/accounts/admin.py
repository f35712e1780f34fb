"""Users and their tokens.

Users are for superusers alone: whoever may edit one can make a second supervisor, and approve their own proposals.
"""

from datetime import timedelta
from typing import Any

import allauth.account.admin  # each registers pages that are removed below
import allauth.mfa.admin
import allauth.socialaccount.admin  # noqa: F401
from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django import forms
from django.contrib import admin, messages
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm
from unfold.widgets import (
    UnfoldAdminCheckboxSelectMultipleWidget,
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminRadioSelectWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from apps.accounts import tokens
from apps.accounts.access import UserRequest, has_bearer
from apps.accounts.models import ApiToken, User, validate_merchants
from apps.accounts.roles import Role
from apps.accounts.signing_in import factors
from apps.accounts.users import refuse_unknown
from apps.core import wording
from apps.core.record_admin import RecordAdmin

admin.site.unregister(Group)  # the roles are fixed
# allauth's pages would show secrets, and let an outside identity be tied to any user.
admin.site.unregister([EmailAddress, SocialAccount, SocialApp, SocialToken, Authenticator])

ISSUED = "token_requests"  # in the session: digests of the latest forms that were answered with a token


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
        for name in ("groups", "reach", "listed_mids", "is_superuser") if self.instance.is_from_provider else ():
            if name in self.fields:
                self.fields[name].disabled = True  # the next login would undo it

    def clean(self) -> Any:
        asked = super().clean()
        stays = asked.get("is_superuser") and asked.get("is_active") and asked.get("reach") == "estate"
        superusers = User.objects.select_for_update().filter(is_superuser=True, is_active=True)
        if not stays and [user.pk for user in superusers if user.mids is None] == [self.instance.pk]:
            raise forms.ValidationError("This is the last superuser of the whole estate. Make another one first.")
        return asked

    def clean_listed_mids(self) -> list[str]:
        mids = sorted(set(self.cleaned_data["listed_mids"].replace(",", " ").split()))
        validate_merchants(mids)
        refuse_unknown([mid for mid in mids if mid not in (self.instance.mids or ())])
        if mids and self.cleaned_data.get("reach") == "estate":
            raise forms.ValidationError("Empty this list to show the whole estate, or choose only these merchants.")
        return mids

    def save(self, commit: bool = True) -> Any:
        self.instance.merchants = None if self.cleaned_data["reach"] == "estate" else self.cleaned_data["listed_mids"]
        roles = {group.name for group in self.cleaned_data["groups"]}
        self.instance.is_staff = self.instance.is_superuser or bool(roles & {Role.SUPERVISOR, Role.AUDITOR})
        return super().save(commit)


@admin.register(User)
class UserAdmin(ModelAdmin, DjangoUserAdmin):  # type: ignore[misc, type-arg]
    form, add_form, change_password_form = ScopedUserForm, UserCreationForm, AdminPasswordChangeForm
    list_display = ["username", "role_names", "sees", "logs_in_by", "is_active", "last_login"]
    actions = ["reset_second_factor"]
    list_filter = ["groups", "is_active"]
    add_fieldsets = DjangoUserAdmin.add_fieldsets
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["is_active", "groups", "reach", "listed_mids", "is_superuser"]}),
    ]

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return isinstance(request.user, User) and request.user.is_superuser and request.user.mids is None

    has_view_permission = has_add_permission = has_change_permission = has_module_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # the audit trail names them; deactivate them

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.merchants = []  # nothing, until the next page says what
        super().save_model(request, obj, form, change)

    def sees(self, user: User) -> str:
        return "the whole estate" if user.mids is None else wording.count(len(user.mids), "merchant")

    def logs_in_by(self, user: User) -> str:
        return (
            "single sign-on" if user.is_from_provider else "password and code" if factors.has_app(user) else "password"
        )

    @admin.action(description="Reset the second factor of the selected users", permissions=["change"])
    def reset_second_factor(self, request: UserRequest, chosen: QuerySet[User]) -> None:
        done = sum(factors.reset(user, request, by=request.user) for user in chosen)
        self.message_user(request, f"Reset the second factor of {wording.count(done, 'user')}.")


class TokenForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.none(), empty_label=None, widget=UnfoldAdminSelectWidget)
    label = forms.CharField(max_length=100, help_text="What will use it.", widget=UnfoldAdminTextInputWidget)
    days = forms.IntegerField(
        label="Days until it expires",
        min_value=1,
        max_value=366,
        initial=tokens.DEFAULT_LIFETIME.days,
        widget=UnfoldAdminIntegerFieldWidget,
    )

    def __init__(self, data: Any, issuer: User) -> None:
        super().__init__(data, initial={"user": issuer.pk})
        self.fields["user"].queryset = _holders(issuer).filter(is_active=True)  # type: ignore[attr-defined]


def _holders(issuer: User) -> QuerySet[User]:
    """A token is its user's powers, so only a superuser handles other people's."""
    return User.objects.order_by("username") if issuer.is_superuser else User.objects.filter(pk=issuer.pk)


@admin.register(ApiToken)
class ApiTokenAdmin(RecordAdmin):
    list_display = fields = ["prefix", "user", "label", "expires_at", "last_used_at", "revoked_at"]
    ordering = ["-created_at"]
    actions = ["revoke"]

    def has_module_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return isinstance(request.user, User) and request.user.may_read and request.user.mids is None

    has_view_permission = has_module_permission

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request) and not has_bearer(request)  # or a token could outlive itself

    def get_queryset(self, request: UserRequest) -> Any:
        return super().get_queryset(request).filter(user__in=_holders(request.user))

    def add_view(self, request: UserRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """The token goes into this response alone: a message would leave it in a cookie or the session."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form, token = TokenForm(request.POST or None, request.user), ""
        if form.is_valid():
            # A reload sends the very same form. A new one differs, in the mask of its CSRF token.
            digest, issued = tokens.digest_of(request.POST.urlencode()), request.session.get(ISSUED, [])
            if digest in issued:
                self.message_user(request, "That token has been issued, and is not shown again.", messages.WARNING)
                return redirect("admin:accounts_apitoken_changelist")
            request.session[ISSUED] = [*issued[-19:], digest]
            asked = form.cleaned_data
            with transaction.atomic():
                token = tokens.issue_token(asked["user"], asked["label"], timedelta(days=asked["days"]))
        context = {"title": "Issue an API token", "opts": self.opts, "form": form, "token": token}
        return TemplateResponse(request, "admin/issue_token.html", self.admin_site.each_context(request) | context)

    @admin.action(description="Revoke the selected tokens", permissions=["view"])
    def revoke(self, request: HttpRequest, chosen: QuerySet[ApiToken]) -> None:
        self.message_user(request, f"Revoked {wording.count(tokens.revoke(chosen), 'token')}.")
