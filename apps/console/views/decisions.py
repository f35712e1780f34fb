"""What the agents decided, in shadow mode too."""

from django import forms
from django.db.models import Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.models import Action, Decision, Incident
from apps.agents.outcomes.feedback import may_judge
from apps.console.cards import actions_for, cards_of, citable_reports
from apps.console.views.listing import one_of, page_of
from apps.policy.models import Agent, Mode

DECISIONS_PAGE, ACTIONS_PAGE = 25, 25


class DecisionFilter(forms.Form):
    incident = forms.CharField(
        label="Incident",
        required=False,
        max_length=24,
        widget=forms.SearchInput({"placeholder": "Incident, as INC-12"}),
    )
    agent = one_of("Agent", Agent.choices, "Any agent")
    mode = one_of("Mode", Mode.choices, "Any mode")

    def __init__(self, request: UserRequest) -> None:
        super().__init__(request.GET)
        self.incidents = Incident.objects.visible_to(request.user)

    def clean_incident(self) -> Incident | None:
        ref = self.cleaned_data["incident"]
        try:
            return self.incidents.by_ref(ref) if ref else None
        except Incident.DoesNotExist:
            raise forms.ValidationError("There is no such incident.") from None

    def condition(self) -> Q:
        if not self.is_valid():
            return Q(pk__in=[])
        condition = Q(**{name: self.cleaned_data[name] for name in ("agent", "mode") if self.cleaned_data[name]})
        if incident := self.cleaned_data["incident"]:
            condition &= Q(incident__in=[incident, *incident.merged.all()])
        return condition


@for_readers
@require_safe
def decisions(request: UserRequest) -> HttpResponse:
    filters = DecisionFilter(request)
    states = Prefetch("actions", Action.objects.only("decision", "state").order_by("state"))
    rows = Decision.objects.visible_to(request.user).filter(filters.condition()).prefetch_related("incident", states)
    page = page_of(request, rows.order_by("-pk"), DECISIONS_PAGE)
    return render(request, "actions/decisions.html", {"filters": filters, "page": page})


@for_readers
@require_safe
def decision(request: UserRequest, number: int) -> HttpResponse:
    user = request.user
    found = get_object_or_404(Decision.objects.visible_to(user).select_related("incident"), pk=number)
    actions = page_of(request, actions_for(user).filter(decision=found).order_by("pk"), ACTIONS_PAGE, "actions")
    context = {
        "decision": found,
        "may_judge": may_judge(user),
        "actions": actions,
        "cards": cards_of(actions, user),
        "set_aside": [step for step in found.proposed_actions if "set_aside" in step],
        "report": citable_reports([found.investigation_ref], user).get(found.investigation_ref),
    }
    return render(request, "actions/decision.html", context)
