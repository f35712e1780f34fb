"""The approval queue, and one action."""

from collections.abc import Callable, Iterable
from functools import partial

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.actions import approving, proposing, tasks
from apps.agents.audit.chain import kind_of
from apps.agents.models import Action, AuditEntry
from apps.agents.models.decisions import ActionRows
from apps.agents.models.incidents import Severity
from apps.console.approval_queue import MOST_ALIKE, grouped
from apps.console.cards import actions_for, cards_of
from apps.console.views.changes import Done, change
from apps.console.views.listing import MOST_SHOWN, one_of, page_of, row_numbers
from apps.core import wording
from apps.core.downloads import csv_download
from apps.policy.admission import has_gateway
from apps.policy.models import Agent
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import ActionRefused

QUEUE_PAGE, MOST_RECENT = 10, 8


class QueueFilter(forms.Form):
    agent = one_of("Agent", Agent.choices, "Any agent")
    tier = one_of("Tier", [(tier, tier) for tier in ("T1", "T2", "T3")], "Any tier")
    incident__severity = one_of("Severity", Severity.choices, "Any severity")

    def __init__(self, request: UserRequest) -> None:
        super().__init__(request.GET)
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = field.label

    def apply(self, actions: ActionRows) -> ActionRows:
        if not self.is_valid():
            return actions.none()
        return actions.filter(**{name: value for name, value in self.cleaned_data.items() if value})


@for_readers
@require_safe
def queue(request: UserRequest) -> HttpResponse:
    actions, filters = actions_for(request.user).defer("proposal", "limits"), QueueFilter(request)
    waiting = list(filters.apply(actions.awaiting_approval()))
    page = page_of(request, grouped(waiting), QUEUE_PAGE)
    groups = _with_those_shown(request, actions, page)
    cards = {card.action: card for card in cards_of((each for group in groups for each in group), request.user)}
    context = {
        "page": page,
        "total": len(waiting),
        "filters": filters,
        "groups": [
            ([cards[each] for each in group], sum(each.state == Action.State.AWAITING_APPROVAL for each in group))
            for group in groups
        ],
        "tasks": tasks.open_among(actions).count(),
        "recent": actions.filter(decided_by__isnull=False).order_by("-decided_at", "-pk")[:MOST_RECENT],
        "has_gateway": has_gateway(),
    }
    return render(request, "actions/queue.html", context)


def _with_those_shown(request: UserRequest, actions: ActionRows, page: Iterable[list[Action]]) -> list[list[Action]]:
    """A card on the screen keeps its actions, so that a click never covers one that arrived after it was read."""
    cards = [row_numbers(text.split(",")[:MOST_ALIKE]) for text in request.GET.getlist("shown")[-MOST_SHOWN:]]
    shown = {each.pk: each for each in actions.filter(pk__in=[number for card in cards for number in card])}
    kept = [[shown[number] for number in card if number in shown] for card in cards]
    new = [[each for each in group if each.pk not in shown] for group in page]
    return [group for group in (*kept, *new) if group]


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
    name, serials = f"{found.ref}-devices.csv", found.serial_numbers
    if "step" in request.GET:
        serials = call.serials if (call := tasks.in_hand(found)) else []
    elif found.left_out:
        rows = ([serial, found.left_out.get(serial, "")] for serial in serials)
        return csv_download(name, ["serial_number", "left_out_because"], rows)
    return csv_download(name, ["serial_number"], ([serial] for serial in serials))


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
def decide_alike(request: UserRequest) -> Done:
    """Each is approved or rejected by itself, with its own binding and its own entry in the chain."""
    if not may_supervise(request.user):
        raise PermissionDenied("Only a supervisor of the whole estate can approve or reject an action.")
    word, ticked = request.POST.get("word"), request.POST.getlist("action")
    if word not in ("approve", "reject") or not 0 < len(ticked) <= MOST_ALIKE:
        raise ActionRefused(f"Tick from 1 to {MOST_ALIKE} actions, and approve or reject them.")
    bindings = {number: text.partition(":")[2] for text in ticked for number in row_numbers(text.split(":")[:1])}
    decided, refusals = 0, []
    for found in actions_for(request.user).filter(pk__in=bindings).order_by("pk"):
        try:
            approve = partial(approving.approve, binding=bindings[found.pk] or "none")
            (approve if word == "approve" else approving.reject)(found, request.user)
            decided += 1
        except ActionRefused as refusal:
            refusals.append(str(refusal))
    if not decided:
        raise ActionRefused(refusals[0] if refusals else "There are no such actions.")
    said = (
        f"You {'approved' if word == 'approve' else 'rejected'} {decided:,} of {wording.count(len(ticked), 'action')}."
    )
    return Done(" ".join([said, *refusals[:1]]), reverse("approvals"))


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
