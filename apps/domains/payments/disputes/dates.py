"""A column of dates as the windows in which to look for payments."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from apps.core import clock
from apps.core.spreadsheets.cells import BadCell
from apps.core.spreadsheets.dates import Dates, Order


class DateColumn:
    def __init__(self, texts: Iterable[str], order: Order | None = None) -> None:
        self._dates, self._latest_year = Dates(texts, order), clock.today().year + 1
        self._windows: dict[tuple[str, str], tuple[datetime, datetime]] = {}

    def window(self, text: str, zone: str = "") -> tuple[datetime, datetime]:
        """The business day of a moment. A date alone is the whole day in its own zone, which may touch two of ours."""
        if (text, zone) not in self._windows:
            at, has_time = self._dates.when(text, zone)
            if not 1971 <= at.year <= self._latest_year:
                raise BadCell(
                    f"The date reads as {at.date()}, when no payment can have been made. Write it as 2031-03-20."
                )
            own_day = at.astimezone(UTC), (at + timedelta(days=1)).astimezone(UTC)
            self._windows[text, zone] = clock.day_bounds(clock.local(at).date()) if has_time else own_day
        return self._windows[text, zone]
