"""Stored baselines and their comparison, with how well confidence and reports have held up lately."""

from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from apps.accounts.access import UserRequest, for_readers
from apps.agents.measures import judgements
from apps.agents.measures.tallies import Window
from apps.console.charts import Bar, Bars
from apps.console.views.changes import Done, change
from apps.core import wording
from apps.domains import baselines
from apps.investigations.models import Rating
from apps.policy.supervision import may_supervise
from apps.tools.action_contract import ActionRefused

LENGTHS = (7, 30, 90)


@for_readers
@require_safe
def measures(request: UserRequest) -> HttpResponse:
    if not baselines.may_see(request.user):
        raise PermissionDenied("Measures are of the whole estate, and your account is limited to some merchants.")
    stored, lately = baselines.stored(request.user), baselines.window_of()
    try:
        shown, before = (
            baselines.named(request.user, name) if (name := request.GET.get(key)) else None
            for key in ("show", "against")
        )
    except baselines.BaselineRefused:
        raise Http404 from None
    shown = shown or stored.first()
    context = {
        "names": stored.values_list("name", flat=True),
        "summary": shown and baselines.Summary.of(shown, before),
        "period": shown and wording.period(shown.start, shown.end),
        "may_take": may_supervise(request.user),
        "lengths": LENGTHS,
        "days": baselines.DAYS,
        "calibration": _calibration(lately),
        "ratings": _ratings(lately),
    }
    return render(request, "measures/measures.html", context)


@change
def take(request: UserRequest) -> Done:
    if (days := request.POST.get("days", "")) not in map(str, LENGTHS):
        raise BadRequest(f"The window is {wording.listed(map(str, LENGTHS), 'or')} days.")
    try:
        baseline = baselines.take(request.user, request.POST.get("name", ""), baselines.window_of(days=int(days)))
    except baselines.BaselineRefused as refusal:
        raise ActionRefused(str(refusal)) from None
    return Done(f"Stored {baseline.name}.", f"{reverse('measures')}?show={baseline.name}", leaves_page=True)


def _calibration(window: Window) -> Bars | None:
    bars = [
        Bar.share(f"{wording.percent(band.confidence)} confident", round(band.success * band.actions), band.actions)
        for band in judgements.calibration_bands(window)
    ]
    return Bars("Actions that worked, by confidence at the gate", bars, as_percent=True) if bars else None


def _ratings(window: Window) -> Bars | None:
    given = judgements.ratings_given(window)
    bars = [Bar.share(verdict.label, given[verdict], given.total()) for verdict in Rating.Verdict]
    return Bars("How readers rated reports", bars, as_percent=True) if given else None
