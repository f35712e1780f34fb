"""Learning can take an agent down to `suggest` for one fingerprint. Only a supervisor lifts that."""

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts.models import User
from apps.core import clock
from apps.policy.models import Demotion
from apps.policy.supervision import supervised_by


@transaction.atomic
def demote(agent: str, fingerprint_key: str, reason: str) -> bool:
    """True if this is news. Judge only by outcomes since `Demotion.lifted_at`, or a lift is undone the same night."""
    fresh = {"reason": reason[:500], "demoted_at": clock.now(), "lifted_at": None}
    demotion, is_new = Demotion.objects.get_or_create(fresh, agent=agent, fingerprint_key=fingerprint_key)
    if demotion.lifted_at is None:
        return is_new
    Demotion.objects.update_or_create(fresh, pk=demotion.pk)
    return True


def standing_demotions() -> QuerySet[Demotion]:
    return Demotion.objects.filter(lifted_at=None).order_by("-demoted_at")


def is_demoted(agent: str, fingerprint_key: str) -> bool:
    return standing_demotions().filter(agent=agent, fingerprint_key=fingerprint_key).exists()


def lift_demotion(user: User, demotion: Demotion) -> None:
    with supervised_by(user):
        demotion.lifted_at = demotion.lifted_at or clock.now()
        demotion.save(update_fields=["lifted_at"])
