"""The home page. What reads the estate is a panel, which loads and fails alone."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.accounts.models import User
from apps.agents.incidents.feed import worst
from apps.agents.incidents.lines import lines_of
from apps.agents.models import Incident
from apps.console.approval_queue import grouped
from apps.console.cards import actions_for
from apps.console.charts import Curve, Series
from apps.console.pictures.settlement_run import CHECKPOINT_TITLES, against_usual
from apps.console.problems import problems
from apps.core import wording
from apps.domains.overview import estate as estate_overview
from apps.domains.overview import work as work_overview
from apps.domains.overview.tools import brief_for
from apps.estate.errors import SourceUnavailable
from apps.policy.supervision import may_supervise

MOST_INCIDENTS, MOST_APPROVALS = 5, 4


@for_readers
@require_safe
def home(request: UserRequest) -> HttpResponse:
    incidents = Incident.objects.visible_to(request.user).active().select_related("assignee")
    context = {
        "work": work_overview.workload(request.user),
        "lines": lines_of(worst(incidents, MOST_INCIDENTS), request.user),
        "approvals": grouped(actions_for(request.user).awaiting_approval().defer("proposal", "limits"))[
            :MOST_APPROVALS
        ],
        "may_supervise": may_supervise(request.user),
    }
    return render(request, "home/home.html", context)


@for_readers
@require_safe
def brief(request: UserRequest) -> HttpResponse:
    return render(request, "home/brief.html", {"brief": brief_for(request.user)})


@for_readers
@require_safe
def panel(request: UserRequest, name: str) -> HttpResponse:
    try:
        return render(request, f"home/_{name}.html", PANELS[name](request.user))
    except SourceUnavailable as failure:
        return render(request, "home/_unavailable.html", {"reason": str(failure)})


def _fleet(user: User) -> dict[str, Any]:
    fleet = estate_overview.fleet(user)
    online = Series("Terminals online, last 24 hours", fleet.history, filled=True)
    return {"fleet": fleet, "curve": Curve("Terminals online", [online])}


def _settlement_run(user: User) -> dict[str, Any]:
    run = estate_overview.settlement_run(user)
    missed, at_risk = (
        wording.listed(CHECKPOINT_TITLES.get(name, name) for name in names) for names in (run.missed, run.at_risk)
    )
    day = run.timeline.settlement_date
    question = f"Why {'was' if missed else 'is'} the settlement run for {wording.day(day)} late?"
    picture = against_usual(run.timeline)
    return {"day": day, "missed": missed, "at_risk": at_risk, "question": question, "picture": picture}


def _agents(user: User) -> dict[str, Any]:
    agents = work_overview.agents(user)
    return {"agents": agents, "dollars": sum(standing.dollars_this_month for standing in agents)}


PANELS: dict[str, Callable[[User], dict[str, Any]]] = {
    "problems": lambda user: {"problems": problems(user)},
    "fleet": _fleet,
    "morning": _settlement_run,
    "owed": lambda user: {"owed": estate_overview.owed(user)},
    "rollouts": lambda user: {"rollouts": estate_overview.rollouts(user)},
    "agents": _agents,
}
