"""Actions that a person carries out, where no gateway can."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.actions import tasks
from apps.console.cards import actions_for, cards_of
from apps.console.views.changes import Done, change
from apps.console.views.listing import page_of, still_shown
from apps.tools.action_contract import ActionRefused

PAGE = 10


@for_readers
@require_safe
def queue(request: UserRequest) -> HttpResponse:
    actions = actions_for(request.user)
    page = page_of(request, tasks.open_among(actions).order_by("pk"), PAGE)
    cards = cards_of(still_shown(request, actions, page), request.user)
    return render(request, "actions/tasks.html", {"page": page, "cards": cards})


@change
def take(request: UserRequest, number: int) -> Done:
    taken = tasks.take(get_object_or_404(actions_for(request.user), pk=number), request.user)
    return Done(f"{taken.ref} is yours. Do it now, and then say so here.", reverse("action", args=[number]))


@change
def report(request: UserRequest, number: int) -> Done:
    found, result = get_object_or_404(actions_for(request.user), pk=number), request.POST.get("result")
    if result not in ("done", "not_done"):
        raise ActionRefused("Say whether it was done.")
    note, previous = request.POST.get("note", ""), request.POST.get("previous") or None
    tasks.report(found, request.user, is_done=result == "done", note=note, previous=previous)
    then = "done. The estate will show whether it worked" if result == "done" else "not done"
    return Done(f"{found.ref} is recorded as {then}.", reverse("tasks"))
