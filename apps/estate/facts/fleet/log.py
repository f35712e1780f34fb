"""The status log as arrays: its "offline" rows, what came before each, and the return after it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from apps.estate.facts import frames
from apps.estate.facts.arrays import Flags, Numbers, np
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.extracts.shapes import Copied, Span, same
from apps.estate.facts.frames import NULL
from apps.estate.models import StatusLog

LOG = Copied("status_log", StatusLog, same("serial_number", "status", "logged_at"), {}, time="logged_at")
# How far from a window to look for a terminal's neighbouring row: past a night, a long weekend, and then any distance.
REACHES = (timedelta(days=1), timedelta(days=8), None)


def went_offline(spans: Sequence[Span], cohort: Cohort) -> tuple[Numbers, Numbers]:
    """Each row's terminal and time."""
    rows = frames.read(LOG, ["serial_number", "logged_at"], spans, **_of(cohort), status=["offline"])
    return rows["serial_number"], rows["logged_at"]


def offline_at_the_end(span: Span, cohort: Cohort) -> Numbers:
    """The terminals whose last row in the span says so."""
    terminals, times, is_offline, _ = _rows([span], **_of(cohort))
    last = frames.by_text(terminals, NULL, NULL)
    np.maximum.at(last, terminals, times)
    return terminals[np.flatnonzero(is_offline & (times == last[terminals]))]


def changes_to_offline(start: datetime, end: datetime, cohort: Cohort) -> tuple[Numbers, Numbers, Numbers]:
    """Each one's terminal, its time, and when it was next logged online or NULL.

    A row that only repeats an earlier "offline" is none.
    """
    terminals, times = went_offline([Span(start, end)], cohort)
    is_repeat, back_at = np.zeros(len(times), bool), np.full(len(times), NULL)
    lacks_before, lacks_after = np.ones((2, len(times)), bool)
    since, until = start, end
    for reach in REACHES:
        wider = Span(reach and start - reach, reach and end + reach)
        if reach is REACHES[0]:
            before = after = _rows_of(terminals, wider)
        else:
            before = _rows_of(terminals[lacks_before], Span(wider.start, since))
            after = _rows_of(terminals[lacks_after], Span(until, wider.end))
        since, until = wider
        places = np.flatnonzero(lacks_before)
        row = _neighbours(terminals[places], times[places], before[0], before[1], later=False)
        is_repeat[places[row >= 0]], lacks_before[places[row >= 0]] = before[2][row[row >= 0]], False
        lacks_after &= ~is_repeat
        places, returns = np.flatnonzero(lacks_after), after[1][after[3]]
        row = _neighbours(terminals[places], times[places], after[0][after[3]], returns, later=True)
        back_at[places[row >= 0]], lacks_after[places[row >= 0]] = returns[row[row >= 0]], False
    return terminals[~is_repeat], times[~is_repeat], back_at[~is_repeat]


def _neighbours(terminals: Numbers, times: Numbers, theirs: Numbers, their_times: Numbers, *, later: bool) -> Numbers:
    """For each terminal and time, its first row of `theirs` from then on, or else its last before then; or -1."""
    if not (len(terminals) and len(theirs)):
        return np.full(len(terminals), -1)
    every = np.append(times, their_times)
    ranks, owners = every - every.min(), np.append(terminals, theirs)
    if (int(ranks.max()) + 1) * (int(owners.max()) + 1) >= 2**63:
        ranks = np.unique(every, return_inverse=True)[1]
    keys = owners * (ranks.max() + 1) + ranks
    order = np.argsort(keys[len(times) :], kind="stable")
    rows = np.append(order, -1)[keys[len(times) :][order].searchsorted(keys[: len(times)]) - (not later)]
    return np.where(theirs[rows] == terminals, rows, -1)


def _rows_of(terminals: Numbers, span: Span) -> tuple[Numbers, Numbers, Flags, Flags]:
    return _rows([span], serial_number=frames.texts(frames.distinct(terminals)))


def _rows(spans: Sequence[Span], **among: Collection[str]) -> tuple[Numbers, Numbers, Flags, Flags]:
    """Each row's terminal and time, whether it says offline, and whether online."""
    rows, (offline, online) = (
        frames.read(LOG, list(LOG.columns), spans, **among),
        frames.numbered(["offline", "online"]),
    )
    return rows["serial_number"], rows["logged_at"], rows["status"] == offline, rows["status"] == online


def _of(cohort: Cohort) -> dict[str, Collection[str]]:
    return {"serial_number": cohort.members()} if cohort.terminal_filter() else {}
