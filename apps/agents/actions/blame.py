"""What reports and supervisors have said of a template or a package."""

from datetime import datetime, timedelta

from django.db.models import Q

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import ACTIVE
from apps.agents.shared_state import actions_on
from apps.core import clock
from apps.estate.facts.fleet.changes import DROPS_WITHIN, ChangeKind
from apps.estate.facts.proof import SHORTEST_SOAK
from apps.estate.facts.receipts import Change
from apps.estate.facts.rollouts.upgrades import LONG_AGO, find_rollout
from apps.investigations.models import Investigation, StoredEvidence
from apps.investigations.report import Confidence

TAKES_DOWN = {"template": "offline.bad_config", "package": "offline.bad_release"}
IS_BROKEN = {"template": "push.bad_template", "package": "rollout.package"}
SURE = (Confidence.MEDIUM_HIGH.value, Confidence.HIGH.value)
BLAME_LASTS = timedelta(days=1)
OUTAGES_REMEMBERED = 20
DONE = (Action.State.SUCCEEDED, Action.State.ROLLED_BACK)


def outage_blamed_on(change: Change) -> Investigation | None:
    """The latest such report of an incident that goes on, or a sure one of the last day, whoever asked for it."""
    recent = Q(as_of__gt=clock.now() - BLAME_LASTS, body__confidence__in=SURE)
    return _latest(change, TAKES_DOWN[change.kind], recent | Q(incidents__status__in=ACTIVE))


def found_broken(change: Change, since: datetime) -> Investigation | None:
    return _latest(change, IS_BROKEN[change.kind], Q(as_of__gte=since, body__confidence__in=SURE))


def _latest(change: Change, cause: str, standing: Q) -> Investigation | None:
    blaming = Investigation.objects.filter(standing, cause=cause, merchant_scope=None)
    return blaming.filter(**{f"body__culprit__{change.kind}_id": change.id}).order_by("pk").last()


def let_go_at(change: Change) -> datetime | None:
    """When it was last stopped, if it has been let go on since. Whoever did that had seen what came before."""
    if change.kind == "template":
        words = actions_on("release_template", LONG_AGO, template_id=change.id)
    else:
        words = [
            pause
            for pause in actions_on("pause_rollout", LONG_AGO)
            if (rollout := find_rollout(pause.params["rollout_id"]))
            and (rollout.package_id, rollout.status) == (change.id, "running")
        ]
    return max((each.executed_at for each in words if each.state in DONE and each.executed_at), default=None)


def soak_of(kind: ChangeKind) -> timedelta:
    """Twice the longest time that harm has usually taken to show, in the outages blamed on changes of this kind."""
    blaming = Investigation.objects.filter(cause=TAKES_DOWN[kind], body__confidence__in=SURE).order_by("-pk")
    compared = StoredEvidence.objects.filter(
        investigation__in=list(blaming.values_list("pk", flat=True)[:OUTAGES_REMEMBERED]),
        entry__tool="compare_outage_with_changes",
    )
    lags = [
        exposure.get("median_lag_minutes") or 0
        for result in compared.values_list("entry__result", flat=True)
        for exposure in result.get("exposures", [])[:1]
        if exposure["kind"] == kind
    ]
    return min(max(SHORTEST_SOAK, 2 * timedelta(minutes=max(lags, default=0))), DROPS_WITHIN)
