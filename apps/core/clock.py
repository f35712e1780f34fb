"""The business clock, from which "yesterday", default windows and deadlines are reckoned.

Leases, quotas and rate limits use Django's `timezone.now` instead: they must not move with `--as-of`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone

_stopped_at: ContextVar[datetime | None] = ContextVar("stopped_at", default=None)


def now() -> datetime:
    return _stopped_at.get() or _simulated() or timezone.now()


def speed() -> float:
    """How many times as fast as real time it runs; 1 for a simulation's clock that is stepped by hand."""
    pace = _pace()
    return (pace and pace["speed"]) or 1


def _simulated() -> datetime | None:
    if not (pace := _pace()):
        return None
    return datetime.fromtimestamp(pace["start"] + (timezone.now().timestamp() - pace["since"]) * pace["speed"], UTC)


def _pace() -> dict[str, float] | None:
    if not settings.CLOCK_FILE:
        return None
    try:
        pace = json.loads(Path(settings.CLOCK_FILE).read_bytes())
    except FileNotFoundError:
        return None
    # A stray setting must not move a real estate's clock.
    return pace if pace.pop("estate") == settings.TMS_DATABASE_URL else None


def set_pace(file: Path, estate_url: str, start: datetime, speed: float) -> None:
    """Runs the clock from `start` in every process that has this CLOCK_FILE and reads this estate. At 0 it stands."""
    pace = {"estate": estate_url, "start": start.timestamp(), "since": timezone.now().timestamp(), "speed": speed}
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(pace))
    draft.replace(file)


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
