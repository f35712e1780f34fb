"""The turns that wait: ending a wait early, and starting those that are due."""

from collections.abc import Callable

from django.db.models import Count, F, Q

from apps.agents.incidents.locking import one_at_a_time
from apps.agents.models.turns import Turn, TurnReason, TurnState
from apps.agents.shared_state import known_down
from apps.core import clock


def bring_forward() -> None:
    """End the waits of incidents whose terminals are back, or one of whose actions has ended."""
    now = clock.now()
    later = Turn.objects.filter(due_at__gt=now)
    unfinished = Count("incident__actions", filter=Q(incident__actions__finished_at=None))
    ended = later.filter(actions_awaited__gt=0).annotate(left=unfinished).filter(left__lt=F("actions_awaited"))
    if ids := list(ended.values_list("pk", flat=True)):
        later.filter(pk__in=ids).update(due_at=now, reason=TurnReason.ACTION)
    if awaited := {pk: serials for pk, serials in later.exclude(awaited=None).values_list("pk", "awaited") if serials}:
        down = known_down({serial for serials in awaited.values() for serial in serials})
        if ids := [pk for pk, serials in awaited.items() if not down.issuperset(serials)]:
            later.filter(pk__in=ids).update(due_at=now, reason=TurnReason.RETURNED)


def start_due(enqueue: Callable[[int], None]) -> None:
    """A turn that is due while another runs stays waiting, and so sees whatever that one did."""
    due = Turn.objects.filter(due_at__lte=clock.now())
    for pk, incident_id in due.order_by("due_at", "pk").values_list("pk", "incident_id"):
        with one_at_a_time():
            if Turn.objects.filter(running_for=incident_id).exists():
                continue
            if due.filter(pk=pk).update(
                state=TurnState.RUNNING, waiting_for=None, running_for=incident_id, due_at=None
            ):
                enqueue(pk)
