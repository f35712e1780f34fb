"""A tool that keeps failing on one kind of incident is stopped there, until a supervisor has looked."""

from django.db import transaction
from django.db.models import F, QuerySet

from apps.accounts.models import User
from apps.core import clock
from apps.policy.bounds import FAILURES_TO_OPEN_A_BREAKER
from apps.policy.locking import hold_the_gate
from apps.policy.models import Breaker
from apps.policy.supervision import supervised_by


@transaction.atomic
def record_result(tool: str, fingerprint_key: str, succeeded: bool) -> bool:
    """True if this result opened the breaker, which the caller then escalates. A late success closes nothing."""
    hold_the_gate()
    closed = Breaker.objects.filter(tool=tool, fingerprint_key=fingerprint_key, opened_at=None)
    if succeeded:
        closed.update(failures=0)
        return False
    Breaker.objects.bulk_create([Breaker(tool=tool, fingerprint_key=fingerprint_key)], ignore_conflicts=True)
    closed.update(failures=F("failures") + 1)
    return bool(closed.filter(failures__gte=FAILURES_TO_OPEN_A_BREAKER).update(opened_at=clock.now()))


def open_breakers() -> QuerySet[Breaker]:
    return Breaker.objects.exclude(opened_at=None).order_by("-opened_at")


def is_open(tool: str, fingerprint_key: str) -> bool:
    return open_breakers().filter(tool=tool, fingerprint_key=fingerprint_key).exists()


def reset_breaker(user: User, breaker: Breaker) -> None:
    with supervised_by(user):
        breaker.failures, breaker.opened_at = 0, None
        breaker.save()
