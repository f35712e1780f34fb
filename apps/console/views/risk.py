"""The supervisors' queue of the risk triage agent's recommendations."""

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.actions import recommendations
from apps.agents.models import Recommendation
from apps.console.views.changes import Done, change
from apps.console.views.listing import page_of, still_shown
from apps.policy.supervision import may_supervise

PAGE_SIZE, MOST_RECENT = 20, 10


@for_readers
@require_safe
def queue(request: UserRequest) -> HttpResponse:
    rows = Recommendation.objects.visible_to(request.user).select_related("action__incident", "decided_by")
    page = page_of(request, rows.waiting().order_by("pk"), PAGE_SIZE)
    context = {
        "page": page,
        "recommendations": still_shown(request, rows, page),
        "recent": rows.filter(decided_by__isnull=False).order_by("-decided_at", "-pk")[:MOST_RECENT],
        "may_decide": may_supervise(request.user),
    }
    return render(request, "actions/risk.html", context)


@change
def decide(request: UserRequest, number: int) -> Done:
    found = get_object_or_404(Recommendation.objects.visible_to(request.user), pk=number)
    verdict, note = request.POST.get("verdict"), request.POST.get("note", "")
    if verdict == "dismiss":
        closed = recommendations.dismiss(found, request.user, note)
    elif verdict in ("agree", "disagree"):
        closed = recommendations.decide(found, request.user, agrees=verdict == "agree", note=note)
    else:
        raise BadRequest("The verdict is agree, disagree or dismiss.")
    return Done(f"Recorded as {closed.status}. The hold on risk hit {closed.hit_id} is as it was.", reverse("risk"))
