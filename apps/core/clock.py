"""The business clock, from which "yesterday", default windows and deadlines are reckoned.

Leases, quotas and rate limits use Django's `timezone.now` instead: they must not move with `--as-of`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

_stopped_at: ContextVar[datetime | None] = ContextVar("stopped_at", default=None)


def now() -> datetime:
    return _stopped_at.get() or timezone.now()


def today() -> date:
    return local(now()).date()


@contextmanager
def stopped_at(moment: datetime | None) -> Iterator[None]:
    """Hold the clock at `moment`, or at the present if there is none."""
    token = _stopped_at.set(as_utc(moment or now()))
    try:
        yield
    finally:
        _stopped_at.reset(token)


def local(moment: datetime) -> datetime:
    return moment.astimezone(timezone.get_default_timezone())


def as_utc(moment: datetime) -> datetime:
    """A time that names no zone is business time."""
    return moment.replace(tzinfo=moment.tzinfo or timezone.get_default_timezone()).astimezone(UTC)


def at(day: date, time_of_day: time = time.min) -> datetime:
    """A business time of day, in UTC."""
    return as_utc(datetime.combine(day, time_of_day))


def day_bounds(day: date) -> tuple[datetime, datetime]:
    return at(day), at(day + timedelta(days=1))
