"""Whether each agent has earned more freedom, and the verdicts that decide it."""

from django.core.exceptions import BadRequest, ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.models import Decision, Lesson
from apps.agents.outcomes import feedback
from apps.agents.readiness.assessing import PROMOTABLE, readiness_of
from apps.console.charts import Bar, Bars
from apps.console.views.changes import Done, change
from apps.console.views.listing import page_of
from apps.core import wording
from apps.policy.models import Policy
from apps.policy.supervision import may_supervise

PAGE_SIZE, LESSONS_SHOWN = 10, 5


@for_readers
@require_safe
def overview(request: UserRequest) -> HttpResponse:
    agents = [readiness_of(agent, request.user) for agent in PROMOTABLE]
    return render(request, "readiness/overview.html", {"agents": agents})


@for_readers
@require_safe
def of_agent(request: UserRequest, agent: str) -> HttpResponse:
    if agent not in PROMOTABLE:
        raise Http404
    user = request.user
    readiness, policy = readiness_of(agent, user), Policy.of(agent)
    decisions = Decision.objects.visible_to(user).filter(agent=agent).prefetch_related("incident", "feedback__user")
    page = page_of(request, decisions.order_by("-pk"), PAGE_SIZE)
    did = {each.decision: each.old_rule_did for each in readiness.shadow_decisions}
    bars = [
        Bar.share(f"{wording.percent(band.confidence)} sure", band.worked, band.actions)
        for band in readiness.calibration
    ]
    if policy.pk:
        policy_page = reverse("admin:policy_policy_change", args=[policy.pk])
    else:
        policy_page = f"{reverse('admin:policy_policy_add')}?agent={agent}"
    context = {
        "readiness": readiness,
        "page": page,
        "rows": [(decision, did.get(decision.ref, "")) for decision in page],
        "calibration": Bars("Actions that worked, by the agent's confidence", bars, as_percent=True),
        "lessons": Lesson.objects.filter(agent=agent).order_by("-pk")[:LESSONS_SHOWN],
        "may_judge": feedback.may_judge(user),
        "policy_page": policy_page if may_supervise(user) else "",
    }
    return render(request, "readiness/agent.html", context)


@change
def judge(request: UserRequest, number: int) -> Done:
    decision = get_object_or_404(Decision.objects.visible_to(request.user), pk=number)
    try:
        given = feedback.judge(request.user, decision, request.POST.get("verdict", ""), request.POST.get("note", ""))
    except ValidationError as error:
        raise BadRequest(error.messages[0]) from None
    return Done(f"You judged {decision.ref} {given.verdict}.", reverse("decision", args=[number]))
