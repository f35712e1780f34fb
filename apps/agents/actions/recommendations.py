"""The supervisors' queue of advice on risk hits. Nothing here touches a hold."""

from apps.accounts.models import User
from apps.agents.actions.approving import checked_note
from apps.agents.models.decisions import Recommendation
from apps.core import clock
from apps.policy.supervision import supervised_by
from apps.tools.action_contract import ActionRefused

Status = Recommendation.Status


def decide(recommendation: Recommendation, user: User, *, agrees: bool, note: str = "") -> Recommendation:
    return _close(recommendation, user, Status.AGREED if agrees else Status.DISAGREED, note)


def dismiss(recommendation: Recommendation, user: User, note: str = "") -> Recommendation:
    return _close(recommendation, user, Status.DISMISSED, note)


def _close(recommendation: Recommendation, user: User, status: Status, note: str) -> Recommendation:
    with supervised_by(user):
        current = Recommendation.objects.select_for_update().get(pk=recommendation.pk)
        if current.status != Status.WAITING:
            raise ActionRefused(f"This recommendation is {current.status} already.")
        current.status, current.note = status, checked_note(note)
        current.decided_by, current.decided_at = user, clock.now()
        current.save()
    return current
