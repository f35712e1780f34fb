"""What the agents' own results have put on them: breakers, demotions, parameters and calibration."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminSelectWidget

from apps.accounts.access import UserRequest
from apps.core import wording
from apps.core.record_admin import RecordAdmin
from apps.policy import learned
from apps.policy.breakers import reset_breaker
from apps.policy.demotions import lift_demotion
from apps.policy.fingerprints import in_words
from apps.policy.models import Breaker, CalibrationCurve, Demotion, LearnedParameter
from apps.policy.supervision import may_supervise


class ByFingerprint:
    @admin.display(description="Kind of incident", ordering="fingerprint_key")
    def kind(self, row: Breaker | Demotion | LearnedParameter) -> str:
        return in_words(row.fingerprint_key)

    def has_supervise_permission(self, request: HttpRequest) -> bool:
        return may_supervise(request.user)


@admin.register(Breaker)
class BreakerAdmin(ByFingerprint, RecordAdmin):
    list_display = fields = ["tool", "kind", "failures", "opened_at"]
    ordering = ["-opened_at", "-failures"]
    actions = ["reset"]

    @admin.action(description="Reset the selected breakers", permissions=["supervise"])
    def reset(self, request: UserRequest, chosen: QuerySet[Breaker]) -> None:
        for breaker in chosen:
            reset_breaker(request.user, breaker)
        self.message_user(request, f"Reset {wording.count(len(chosen), 'breaker')}.")


@admin.register(Demotion)
class DemotionAdmin(ByFingerprint, RecordAdmin):
    list_display = fields = ["agent", "kind", "reason", "demoted_at", "lifted_at"]
    list_filter = ["agent"]
    ordering = ["-demoted_at"]
    actions = ["lift"]

    @admin.action(description="Lift the selected demotions", permissions=["supervise"])
    def lift(self, request: UserRequest, chosen: QuerySet[Demotion]) -> None:
        for demotion in chosen:
            lift_demotion(request.user, demotion)
        self.message_user(request, f"Lifted {wording.count(len(chosen), 'demotion')}.")


def _choices() -> list[tuple[str, str]]:
    return [(name, f"{name} ({each.least:g} to {each.most:g})") for name, each in sorted(learned.declared().items())]


class ParameterForm(forms.ModelForm):  # type: ignore[type-arg]
    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            learned.check(self.cleaned_data.get("name", self.instance.name), self.cleaned_data["value"])
        return self.cleaned_data


@admin.register(LearnedParameter)
class LearnedParameterAdmin(ByFingerprint, ModelAdmin):  # type: ignore[misc]
    form = ParameterForm
    list_display = ["name", "kind", "value", "is_pinned", "samples", "changed_at"]
    list_filter = ["name", "is_pinned"]

    def get_fields(self, request: HttpRequest, obj: LearnedParameter | None = None) -> list[str]:
        if obj:
            return ["name", "meaning", "kind", "value", "is_pinned", "samples", "reason", "changed_at"]
        return ["name", "fingerprint_key", "value", "is_pinned"]

    def get_readonly_fields(self, request: HttpRequest, obj: LearnedParameter | None = None) -> list[str]:
        return ["name", "meaning", "kind", "samples", "reason", "changed_at"] if obj else []

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "name":
            return forms.ChoiceField(choices=_choices(), widget=UnfoldAdminSelectWidget)
        return super().formfield_for_dbfield(db_field, request, **options)

    def meaning(self, row: LearnedParameter) -> str:
        if not (known := learned.declared().get(row.name)):
            return "Nothing uses it any more."
        return f"{known.meaning} From {known.least:g} to {known.most:g}; {known.default:g} by default."

    def save_model(self, request: UserRequest, obj: LearnedParameter, form: Any, change: bool) -> None:
        obj.pk = learned.override_value(request.user, obj.name, obj.fingerprint_key, obj.value, pinned=obj.is_pinned).pk


@admin.register(CalibrationCurve)
class CalibrationCurveAdmin(RecordAdmin):
    list_display = fields = ["agent", "curve", "samples", "learned_at"]

    @admin.display(description="Stated → succeeded")
    def curve(self, row: CalibrationCurve) -> str:
        return ", ".join(f"{wording.percent(stated)} → {wording.percent(share)}" for stated, share in row.points)
