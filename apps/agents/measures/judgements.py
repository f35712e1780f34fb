"""Measures of how right Tillwatch was: by people's verdicts, and by what came of its actions."""

from collections import Counter, defaultdict
from typing import NamedTuple

from django.db.models import Count, Q

from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models.outcomes import SUCCESS, Feedback, Outcome
from apps.investigations.models import Rating

BANDS = 10
WRONG = Q(verdict="wrong")


class Band(NamedTuple):
    """Actions that reached the gate with much the same confidence."""

    number: int
    actions: int
    confidence: float
    success: float


def ratings_given(window: Window) -> Counter[str]:
    rated = Rating.objects.filter(**window.on("investigation__created_at"))
    return Counter(dict(rated.values_list("verdict").annotate(Count("id"))))


def reports(window: Window) -> Tallies:
    rated = Rating.objects.filter(**window.on("investigation__created_at")).exclude(investigation__cause="")
    counts = {
        "whole": Count("investigation", distinct=True),
        "part": Count("investigation", filter=WRONG, distinct=True),
    }
    wrong = Tally(**rated.aggregate(**counts))
    return {
        "right_cause": Tally(wrong.whole - wrong.part, wrong.whole),
        "wrong_at_high": Tally(**rated.filter(investigation__body__confidence="high").aggregate(**counts)),
    }


def proposals(window: Window) -> Tallies:
    judged = Feedback.objects.filter(**window.on("decision__created_at"), decision__actions__isnull=False)
    whole, wrong = (each.values("decision").distinct().count() for each in (judged, judged.filter(WRONG)))
    return {"proposals_right": Tally(whole - wrong, whole)}


def calibration_bands(window: Window) -> list[Band]:
    outcomes = Outcome.objects.conclusive().filter(**window.on("action__executed_at"), action__confidence__isnull=False)
    counted = outcomes.exclude(action__decision=None).order_by().values_list("action__confidence")
    rows = defaultdict(list)
    for stated, actions, successes in counted.annotate(whole=Count("id"), part=Count("id", filter=SUCCESS)):
        rows[min(int(stated * BANDS), BANDS - 1)].append((actions, stated * actions, successes))
    sums = {number: [sum(column) for column in zip(*rows[number], strict=True)] for number in sorted(rows)}
    return [Band(number, whole, stated / whole, part / whole) for number, (whole, stated, part) in sums.items()]


def calibration(window: Window) -> Tallies:
    return {
        f"calibration_gap/{band.number}": Tally((band.confidence - band.success) * band.actions, band.actions)
        for band in calibration_bands(window)
    }
