"""Each alert has one state, which is its latest observation. A delivery either changes that state or repeats it.

A start does not tell one episode from the next: after a gap in scraping an alert fires again with the same one, and
Grafana may resolve an alert with another.
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import connection

from apps.core import clock
from apps.estate.identity import KEYS_PER_QUERY
from apps.sensors.alerts.payloads import Alert
from apps.sensors.models import Observation

LAPSES_AFTER = timedelta(days=3)  # of silence; senders repeat a firing alert every four hours by default
NOTED_EVERY = timedelta(minutes=30)  # so that most repeats write nothing
SAME_START = timedelta(minutes=1)  # two senders of one alert start it within an evaluation of each other
UNDATED = "undated"


class State(NamedTuple):
    id: int
    is_resolved: bool
    episode: str
    since: datetime
    heard_at: datetime

    @property
    def stated_start(self) -> datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(self.episode)
        return self.since


def states_of(subjects: Collection[str]) -> dict[str, State]:
    """By hand, since for a post of one alert the ORM would take longer to build this than to store the alert."""
    table, ordered, found = Observation._meta.db_table, sorted(subjects), {}
    with connection.cursor() as cursor:
        for start in range(0, len(ordered), KEYS_PER_QUERY):
            some = ordered[start : start + KEYS_PER_QUERY]
            cursor.execute(
                f"SELECT subject_ref, id, clears, qualifier, occurred_at, received_at FROM {table} JOIN "  # noqa: S608
                f"(SELECT MAX(id) AS latest FROM {table} WHERE subject_ref IN ({', '.join(['%s'] * len(some))}) "
                "GROUP BY subject_ref) AS alerts ON id = latest",
                some,
            )
            for subject, pk, clears, episode, *times in cursor.fetchall():
                since, heard_at = (moment.replace(tzinfo=connection.timezone) for moment in times)
                found[subject] = State(pk, bool(clears), episode, since, heard_at)
    return found


def is_news(alert: Alert, state: State | None, now: datetime) -> bool:
    if state is None:
        return True
    if alert.resolved and not state.is_resolved:
        return not _ended_before(alert, state)
    if alert.resolved != state.is_resolved or _begins_anew(alert, state):
        return True
    return not alert.resolved and now - state.heard_at >= LAPSES_AFTER - NOTED_EVERY  # it may have been given up


def note_repeats(states: Collection[State]) -> None:
    """That these are still firing."""
    now = clock.now()
    ids = sorted(state.id for state in states if not state.is_resolved and now - state.heard_at >= NOTED_EVERY)
    for start in range(0, len(ids), KEYS_PER_QUERY):
        Observation.objects.filter(pk__in=ids[start : start + KEYS_PER_QUERY]).update(received_at=now)


def _begins_anew(alert: Alert, state: State) -> bool:
    """The change in between was never sent, as when an alert ends while it is silenced."""
    return bool(alert.starts_at and alert.starts_at > max(state.since, state.stated_start) + SAME_START)


def _ended_before(alert: Alert, state: State) -> bool:
    """A late copy of an earlier episode's resolution must not end this one."""
    is_another = bool(alert.episode) and alert.episode != state.episode
    return bool(is_another and alert.ends_at and alert.ends_at < min(state.since, state.stated_start))
