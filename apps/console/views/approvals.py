"""The approval queue, and one action."""

from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.actions import approving, proposing
from apps.agents.audit.chain import kind_of
from apps.agents.models import Action, AuditEntry
from apps.console.cards import actions_for, cards_of
from apps.console.views.changes import Done, change
from apps.console.views.listing import page_of, still_shown
from apps.core import wording
from apps.core.downloads import csv_download
from apps.policy.admission import has_gateway
from apps.tools.action_contract import ActionRefused

QUEUE_PAGE, MOST_RECENT = 10, 8


@for_readers
@require_safe
def queue(request: UserRequest) -> HttpResponse:
    actions = actions_for(request.user)
    page = page_of(request, actions.awaiting_approval().order_by("pk"), QUEUE_PAGE)
    context = {
        "page": page,
        "cards": cards_of(still_shown(request, actions, page), request.user),
        "recent": actions.filter(decided_by__isnull=False).order_by("-decided_at", "-pk")[:MOST_RECENT],
        "has_gateway": has_gateway(),
    }
    return render(request, "actions/queue.html", context)


@for_readers
@require_safe
def action(request: UserRequest, number: int) -> HttpResponse:
    found = _find(request, number)
    entries = AuditEntry.objects.filter(kind=kind_of(Action), subject_id=found.pk).order_by("number")
    context = {
        "card": cards_of([found], request.user)[0],
        "history": entries.values("at", "event", "actor"),
        "rollbacks": actions_for(request.user).filter(undoes=found).order_by("pk"),
        "has_gateway": has_gateway(),
    }
    return render(request, "actions/action.html", context)


@for_readers
@require_safe
def devices(request: UserRequest, number: int) -> HttpResponse:
    found = _find(request, number)
    return csv_download(f"{found.ref}-devices.csv", ["serial_number"], ([serial] for serial in found.serial_numbers))


@change
def approve(request: UserRequest, number: int) -> Done:
    binding = request.POST.get("binding") or "none"  # the service would take an empty one for any
    found = _decide(request, number, partial(approving.approve, binding=binding))
    return Done(f"You approved {found.ref}. The gate is asked once more before it runs.", reverse("approvals"))


@change
def reject(request: UserRequest, number: int) -> Done:
    found = _decide(request, number, approving.reject)
    return Done(f"You rejected {found.ref}. It will not run.", reverse("approvals"))


@change
def roll_back(request: UserRequest, number: int) -> Done:
    inverse = proposing.roll_back(request.user, _find(request, number))
    return Done(f"{inverse.ref} is filed to undo it.", reverse("action", args=[inverse.pk]), leaves_page=True)


def _decide(request: UserRequest, number: int, word: Callable[..., Action]) -> Action:
    try:
        return word(_find(request, number), request.user, request.POST.get("note", ""))
    except ActionRefused as refusal:
        late = _find(request, number)
        if not (late.decided_by and late.decided_at):
            raise
        verb = "rejected" if late.state == Action.State.REJECTED else "approved"
        who = "You" if late.decided_by == request.user else f"{late.decided_by} got there first, and"
        raise ActionRefused(
            f"{who} {verb} {late.ref} at {wording.hour(late.decided_at)}. Nothing was changed."
        ) from refusal


def _find(request: UserRequest, number: int) -> Action:
    return get_object_or_404(actions_for(request.user), pk=number)
