"""A simulation counts time in epoch seconds, and days from the first of its history."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

MINUTE, HOUR, DAY = 60, 3600, 86_400


@dataclass(frozen=True)
class Calendar:
    zone: ZoneInfo
    now: int
    today: int  # also the number of whole days before it

    def local(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment, self.zone)

    def date_of(self, day: int) -> date:
        return self.local(self.now).date() + timedelta(days=day - self.today)

    def day_of(self, moment: int) -> int:
        return (self.local(moment).date() - self.date_of(0)).days

    def at(self, day: int, hour: float = 0) -> int:
        """By the wall clock, so 09:00 is 09:00 on the day the clocks change too."""
        return int((datetime.combine(self.date_of(day), time.min, self.zone) + timedelta(hours=hour)).timestamp())

    def if_past(self, moment: int | None) -> int | None:
        return moment if moment is not None and moment <= self.now else None
