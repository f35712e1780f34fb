"""The queues that workers serve, and what every kind of background work needs of them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from enum import StrEnum

from django.conf import settings
from django.utils import timezone

from apps.core.models import Pulse

LONGEST_SILENCE = timedelta(seconds=150)  # django-q's own ticks come every minute or minute and a half


class Queue(StrEnum):
    """With SEPARATE_QUEUES each has a django-q cluster of its own, so that a storm in one starves no other."""

    DEFAULT = "tillwatch"
    INVESTIGATIONS = "investigations"
    ACTIONS = "actions"

    @property
    def cluster(self) -> "Queue":
        return self if settings.SEPARATE_QUEUES else Queue.DEFAULT


def clusters() -> list[Queue]:
    return [queue for queue in Queue if queue.cluster is queue]


def address_of(cluster: str, serve_id: str) -> str:
    """Each `serve` gives its clusters an id. With none, the address is that of every host's cluster."""
    return f"{cluster}@{serve_id}" if serve_id else cluster


def front_of(cluster: str) -> str:
    """The address of the messages that go ahead of a cluster's others."""
    return f"{cluster}:front"


def send(
    queue: Queue, function: Callable[..., None], *arguments: int | str, serve_id: str = "", goes_first: bool = False
) -> None:
    """The queue is a table in the same database, so a message commits or rolls back with its transaction."""
    from django_q.tasks import async_task

    address = front_of(queue.cluster.value) if goes_first else address_of(queue.cluster.value, serve_id)
    async_task(f"{function.__module__}.{function.__name__}", *arguments, save=False, cluster=address)


def forget_serves_gone() -> None:
    from django_q.models import OrmQ

    long_ago = timezone.now() - timedelta(days=1)
    Pulse.objects.filter(name__contains="@", at__lt=long_ago).delete()
    OrmQ.objects.filter(key__contains="@", lock__lt=long_ago).delete()


def _note(name: str) -> None:
    if not Pulse.objects.filter(name=name).update(at=timezone.now()):
        Pulse.objects.get_or_create(name=name, defaults={"at": timezone.now()})


def _noted_at(name: str) -> datetime | None:
    return Pulse.objects.filter(name=name).values_list("at", flat=True).first()


def note_workers_alive(queue: Queue) -> None:
    for serve_id in {"", settings.SERVE_ID}:
        _note(f"workers:{address_of(queue.cluster, serve_id)}")


def workers_last_alive(queue: Queue, serve_id: str = "") -> datetime | None:
    return _noted_at(f"workers:{address_of(queue.cluster, serve_id)}")


def workers_missed_since(queue: Queue) -> datetime:
    """For whoever finds a job overdue: when that first happened, with no sign of a worker since."""
    name = f"missed:{queue.cluster}"
    missed, alive = _noted_at(name), workers_last_alive(queue)
    if missed and not (alive and alive > missed):
        return missed
    _note(name)
    return timezone.now()


def note_canary_sent(cluster: Queue) -> None:
    _note(f"canary:{cluster}")


def is_served(cluster: Queue) -> bool:
    """Under `serve`, whose canaries go unanswered, a dead cluster is known within a lease."""
    alive, asked = workers_last_alive(cluster), _noted_at(f"canary:{cluster}")
    if alive is None or (asked and asked - alive > lease_length()):
        return False
    return timezone.now() - alive < max(LONGEST_SILENCE, lease_length())


def lease_length() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)
