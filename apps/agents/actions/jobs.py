from django.db.models import QuerySet

from apps.agents.actions.executing import execute, give_up
from apps.core.jobs import JobKind, Queue
from apps.core.models import Job

EXECUTION = JobKind("action", execute, give_up, most_attempts=5, queue=Queue.ACTIONS)


def queued() -> QuerySet[Job, int]:
    """The ids of the actions that have a job."""
    return Job.objects.filter(kind=EXECUTION.name).values_list("subject_id", flat=True)


def enqueue(action_id: int) -> None:
    """Inside `chain.writing`, so that an action has one job at most. One that is passed over stays due."""
    if not queued().filter(subject_id=action_id).exists():
        EXECUTION.enqueue(action_id)
