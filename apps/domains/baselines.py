"""Taking, storing and comparing baselines, for the command, the page and the API alike. A user of None is the shell."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Self

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from pydantic import BaseModel

from apps.accounts.models import User
from apps.agents.measures import gating, incidents, judgements
from apps.agents.measures.readings import Measurement, columns, readings
from apps.agents.measures.tallies import Tallies, Tally, Window
from apps.agents.models.baselines import LONGEST_NAME, Baseline
from apps.core import clock, wording
from apps.domains.config import measures as pushes
from apps.domains.rollouts import measures as rollouts
from apps.domains.settlement import measures as settlement
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.policy.supervision import may_supervise

DAYS, LONGEST_WINDOW = 30, timedelta(days=366)
NAME = re.compile(rf"[a-z0-9][a-z0-9_-]{{0,{LONGEST_NAME - 1}}}")

# With the measures that are lost if a table or column of the estate is.
FROM_THE_ESTATE: dict[Callable[[Window], Tallies], tuple[str, ...]] = {
    pushes.convergence: ("on_target", "drift_minutes"),
    pushes.repeats: ("pushes_acknowledged", "futile_pushes"),
    rollouts.halts: ("bad_rollouts_halted", "good_rollouts_halted"),
    settlement.exceptions: ("exceptions_in_time",),
    settlement.warnings: ("misses_warned", "false_warnings"),
}
FROM_THE_PORTAL = (
    judgements.reports,
    judgements.proposals,
    judgements.calibration,
    incidents.grouping,
    incidents.closings,
    gating.ungated,
)


class BaselineRefused(Exception):
    pass


class Summary(BaseModel):
    name: str
    start: datetime
    end: datetime
    simulated: bool
    compared_with: str | None
    measures: list[Measurement]

    @classmethod
    def of(cls, baseline: Baseline, before: Baseline | None = None) -> Self:
        return cls(
            name=baseline.name,
            start=baseline.start,
            end=baseline.end,
            simulated=baseline.is_simulated or bool(before and before.is_simulated),
            compared_with=before.name if before else None,
            measures=readings(_tallies(baseline), _tallies(before) if before else {}, baseline.gaps),
        )

    def lines(self) -> Iterator[str]:
        yield f"{'Simulated measures' if self.simulated else 'Measures'} {wording.period(self.start, self.end)}\n"
        rows = [["Measure", self.compared_with or "", "Change", self.name or "Value", "Cases", "Aim", ""]]
        for each in self.measures:
            counted = [each.shown, f"{each.cases:,}", each.aim_in_words, each.verdict or each.why_no_data]
            rows.append([each.title, each.start_shown, each.change, *counted])
        order = (0, 1, 3, 4, 2, 5, 6) if self.compared_with else (0, 3, 4, 5, 6)
        yield from columns([[row[place] for place in order] for row in rows])


def may_see(user: User | None) -> bool:
    """Every measure is of the whole estate."""
    return user is None or (user.may_read and user.mids is None)


def stored(user: User | None) -> QuerySet[Baseline]:
    """Newest first."""
    return Baseline.objects.order_by("-end", "-pk") if may_see(user) else Baseline.objects.none()


def named(user: User | None, name: str) -> Baseline:
    if NAME.fullmatch(name) and (found := stored(user).filter(name=name).first()):
        return found
    raise BaselineRefused(f"There is no baseline called {name!r}.")


def window_of(start: datetime | None = None, end: datetime | None = None, days: int = DAYS) -> Window:
    """It ends now at the latest."""
    end = min(end or clock.now(), clock.now())
    too_long = f"A window is {LONGEST_WINDOW.days} days at most."
    if days > LONGEST_WINDOW.days:
        raise BaselineRefused(too_long)
    start = start or end - timedelta(days=max(0, days))
    if start >= end:
        raise BaselineRefused("A window must start before it ends, and before now.")
    if end - start > LONGEST_WINDOW:
        raise BaselineRefused(too_long)
    return Window(start, end)


def measure(user: User | None, window: Window) -> Baseline:
    """Not stored. Raises SourceUnavailable if none of the estate can be read."""
    if not may_see(user):
        raise PermissionDenied("Measures are of the whole estate, so a merchant scope sees none.")
    tallies: Tallies = {}
    failures: list[SourceUnavailable] = []
    gaps: dict[str, str] = {}
    for read, names in FROM_THE_ESTATE.items():
        try:
            with explaining_failures():
                tallies |= read(window)
        except SourceUnavailable as failure:
            failures.append(failure)
            gaps |= dict.fromkeys(names, str(failure))
    if len(failures) == len(FROM_THE_ESTATE):
        raise failures[0]
    for read in FROM_THE_PORTAL:
        tallies |= read(window)
    return Baseline(
        **window._asdict(),
        taken_at=clock.now(),
        taken_by=user,
        is_simulated=settings.READS_DEMO_ESTATE,
        tallies=tallies,
        gaps=gaps,
    )


def take(user: User | None, name: str, window: Window) -> Baseline:
    """Measures and stores. A stored baseline is never replaced."""
    if user and not may_supervise(user):
        raise PermissionDenied("Only a supervisor of the whole estate can store a baseline.")
    if not NAME.fullmatch(name):
        raise BaselineRefused(f"A name has up to {LONGEST_NAME} small letters, digits, hyphens and underscores.")
    baseline = measure(user, window)
    baseline.name = name
    try:
        with transaction.atomic():
            baseline.save()
    except IntegrityError:
        raise BaselineRefused(f"There is a baseline called {name!r} already.") from None
    return baseline


def _tallies(baseline: Baseline) -> Tallies:
    return {name: Tally(*pair) for name, pair in baseline.tallies.items()}
