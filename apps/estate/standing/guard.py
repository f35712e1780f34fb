"""The one place where a read is refused for its source's standing. Every compiled query of the estate comes here."""

from collections.abc import Callable, Collection
from contextlib import nullcontext
from datetime import datetime
from typing import Any, TypeVar

from apps.core import clock
from apps.estate.errors import SourceUnavailable
from apps.estate.standing import survey
from apps.estate.standing.faults import Fault, Stale, Unsound
from apps.estate.standing.watch import is_checked, meet, watching

T = TypeVar("T")


def require(model: Any, names: Collection[str] = ()) -> None:
    """Raises Unsound if the table or one of these fields fails a check, and Stale if they have stopped."""
    if is_checked() and (fault := next(survey.faults_in(model, names), None)):
        meet(fault, is_refused=True)
        raise (Stale if fault.since else Unsound)(fault)


def emptiness(model: Any, name: str) -> Fault | None:
    """If the column is never filled; for a reader that can do without it."""
    fault = survey.emptiness(model, name) if is_checked() else None
    if fault:
        meet(fault)
    return fault


def as_far_as_known(work: Callable[[], T], begins: datetime | None = None) -> tuple[T, list[Fault]]:
    """For showing and explaining, never for acting: if a source has stopped, `work` is done as of that moment.

    Returns the stoppages too, which the caller must tell of. Raises Stale if what is asked `begins` after one.
    """
    stoppages: list[Fault] = []
    while True:
        known_until = min((fault.since for fault in stoppages if fault.since), default=None)
        if begins and known_until and begins >= known_until:
            meet(stoppages[-1], is_refused=True)
            raise Stale(stoppages[-1])
        try:
            with watching() as watch, clock.stopped_at(known_until) if known_until else nullcontext():
                result = work()
        except SourceUnavailable:
            if not (new := _stoppages(watch.refused, stoppages)):
                watch.pass_on()
                raise
        else:
            if not (new := _stoppages(watch.refused, stoppages)):
                watch.pass_on()
                return result, stoppages
        stoppages += new


def _stoppages(refused: list[Fault], known: list[Fault]) -> list[Fault]:
    return [fault for fault in refused if fault.since and fault not in known]
