"""What people do to an incident. The life cycle checks who may, and whether it makes sense."""

from apps.accounts.access import UserRequest
from apps.accounts.models import User
from apps.agents.incidents import lifecycle, reports
from apps.agents.models import Incident
from apps.console.views.changes import Done, change
from apps.console.views.incidents import find_incident
from apps.console.views.listing import row_numbers
from apps.core import wording


@change
def acknowledge(request: UserRequest, ref: str) -> Done:
    lifecycle.acknowledge(incident := find_incident(request, ref), request.user)
    return Done(f"{incident.ref} is acknowledged.", incident.path)


@change
def assign(request: UserRequest, ref: str) -> Done:
    incident, name = find_incident(request, ref), request.POST.get("assignee", "")
    # A name that nobody has is refused as any unfit user is, so the answer does not tell who has an account.
    assignee = (User.objects.filter(username=name).first() or User(is_active=False)) if name else None
    lifecycle.assign(incident, request.user, assignee)
    return Done(f"{incident.ref} is assigned to {assignee or 'nobody'}.", incident.path)


@change
def comment(request: UserRequest, ref: str) -> Done:
    lifecycle.comment(incident := find_incident(request, ref), request.user, request.POST.get("text", ""))
    return Done("Your comment is on the timeline.", incident.path)


@change
def resolve(request: UserRequest, ref: str) -> Done:
    lifecycle.resolve(incident := find_incident(request, ref), request.POST.get("text", ""), request.user)
    return Done(f"{incident.ref} is resolved.", incident.path)


@change
def investigate(request: UserRequest, ref: str) -> Done:
    started = reports.investigate(incident := find_incident(request, ref), request.user)
    return Done(f"{started.ref} has started. Its report will appear here.", incident.path)


@change
def merge(request: UserRequest, ref: str) -> Done:
    incident = find_incident(request, ref)
    try:
        into = Incident.objects.visible_to(request.user).by_ref(request.POST.get("into", "").strip())
    except Incident.DoesNotExist:
        raise lifecycle.ChangeRefused("There is no such incident. Name one as in INC-12.") from None
    lifecycle.merge(incident, into, request.user)
    return Done(f"{incident.ref} is now part of {into.ref}.", into.path, leaves_page=True)


@change
def unmerge(request: UserRequest, ref: str) -> Done:
    lifecycle.unmerge(incident := find_incident(request, ref), request.user)
    return Done(f"{incident.ref} stands on its own again.", incident.path, leaves_page=True)


@change
def split(request: UserRequest, ref: str) -> Done:
    incident, chosen = find_incident(request, ref), row_numbers(request.POST.getlist("finding"))
    if condition := request.POST.get("condition"):
        chosen += incident.findings.filter(condition=condition).values_list("pk", flat=True)
    if not chosen:
        raise lifecycle.ChangeRefused("Tick the findings that have another cause.")
    part = lifecycle.split(incident, chosen, request.user)
    moved = wording.count(part.finding_count, "finding")
    return Done(f"{part.ref} was split from {incident.ref}, with {moved}.", part.path, leaves_page=True)
