from datetime import timedelta

from django.db.models import Q

from apps.agents.actions import announcing, states
from apps.agents.actions.approving import expire_if_over
from apps.agents.actions.executing import RUNNABLE
from apps.agents.audit import chain, head
from apps.agents.jobs.actions import enqueue, queued
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import IncidentStatus
from apps.core import clock
from apps.core.periodic import periodic


@periodic(every=timedelta(seconds=5))
def attend_to_actions() -> None:
    """Every unfinished action has a time at which it is looked at, so none can be forgotten."""
    resolved = Q(incident__status=IncidentStatus.RESOLVED) | Q(incident__merged_into__status=IncidentStatus.RESOLVED)
    due = Action.objects.unfinished().filter(Q(due_at__lte=clock.now()) | Q(due_at=None) | Q(resolved, undoes=None))
    for action_id in list(due.exclude(pk__in=queued()).order_by("pk").values_list("pk", flat=True)):
        with chain.writing():
            if action := states.intact(action_id):
                expire_if_over(action)
                if action.state in RUNNABLE:
                    enqueue(action_id)


@periodic(every=timedelta(minutes=15))
def announce_unattended_actions() -> None:
    announcing.send_digests()


@periodic(every=timedelta(hours=1))
def announce_audit_head() -> None:
    head.announce()
