"""The agents' recurring work, in the order in which one pass runs it."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from apps.agents.actions import announcing, states
from apps.agents.actions.approving import expire_if_over
from apps.agents.actions.executing import RUNNABLE, enqueue, queued
from apps.agents.actions.withdrawing import withdraw_outdated
from apps.agents.audit import chain, head
from apps.agents.incidents.triage import triage
from apps.agents.learning.nightly import learn_tonight
from apps.agents.models import Finding, Notice
from apps.agents.models.decisions import Action
from apps.agents.models.incidents import About, IncidentStatus
from apps.agents.models.turns import Turn, TurnState
from apps.agents.notices.announcing import announce_incidents
from apps.agents.notices.routes import all_channels
from apps.agents.notices.sending import DELIVER
from apps.agents.outcomes.labelling import label_due
from apps.agents.outcomes.reviews import start_waiting_reviews
from apps.agents.turns import queue
from apps.agents.turns.assignments import assignments, end_assignment
from apps.agents.turns.running import TURN
from apps.core import clock
from apps.core.periodic import Postponed, periodic
from apps.core.retention import prune
from apps.estate.errors import SourceUnavailable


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


WITHDRAW_OUTDATED = periodic(every=timedelta(minutes=1))(withdraw_outdated)


@periodic(every=timedelta(minutes=15))
def announce_unattended_actions() -> None:
    announcing.send_digests()


@periodic(every=timedelta(minutes=1))
def announce_waiting_actions() -> None:
    """For those that a maintenance window held back, and for a route that has come on duty since."""
    if all_channels():
        for action in Action.objects.awaiting_approval().select_related("incident", "decision").order_by("pk"):
            announcing.waiting(action)


@periodic(every=timedelta(hours=1))
def announce_audit_head() -> None:
    head.announce()


@periodic(every=timedelta(minutes=5))
def end_template_assignments() -> None:
    for incident in assignments().active().filter(subject_type=About.TEMPLATE):
        end_assignment(incident, "The incident that handed it over has ended.")


LEARN_TONIGHT = periodic(every=timedelta(minutes=15))(learn_tonight)


ANNOUNCE_INCIDENTS = periodic(every=timedelta(seconds=15))(announce_incidents)


@periodic(every=timedelta(seconds=30))
def retry_notices() -> None:
    due = Notice.objects.filter(retry_at__lte=clock.now())
    for notice_id in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            if due.filter(pk=notice_id).update(retry_at=None):
                DELIVER.enqueue(notice_id)


LABEL_DUE = periodic(every=timedelta(seconds=15))(label_due)
START_WAITING_REVIEWS = periodic(every=timedelta(minutes=1))(start_waiting_reviews)


@periodic(every=timedelta(hours=6))
def prune_incident_details() -> None:
    """An incident and its timeline stay. What it was made of goes when its reports would."""
    cutoff = clock.now() - timedelta(days=settings.REPORT_DAYS)
    prune(Notice.objects.filter(created_at__lt=cutoff, incident__resolved_at__lt=cutoff), "created_at")
    prune(Notice.objects.filter(created_at__lt=cutoff, incident=None), "created_at")
    prune(Finding.objects.filter(cleared_at__lt=cutoff, incident__resolved_at__lt=cutoff), "pk")


TRIAGE = periodic(every=timedelta(seconds=5))(triage)


IDLE_TURNS_KEPT_FOR = timedelta(days=7)


@periodic(every=timedelta(seconds=30))
def end_waits() -> None:
    try:
        queue.bring_forward()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None


@periodic(every=timedelta(seconds=5))
def start_turns() -> None:
    queue.start_due(TURN.enqueue)


@periodic(every=timedelta(days=1))
def prune_turns() -> None:
    Turn.objects.filter(finished_at__lt=clock.now() - IDLE_TURNS_KEPT_FOR).exclude(state=TurnState.DECIDED).delete()
