"""When a message was sent. Its `ts` may come from a wrong clock, and it may have waited at the broker for hours."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

PROMPT = timedelta(seconds=30)


@dataclass(frozen=True)
class Span:
    """A batch reached the broker after `earliest`, when our queue there was last empty, and before `latest`."""

    earliest: datetime
    latest: datetime

    @cached_property
    def is_prompt(self) -> bool:
        return self.latest - self.earliest <= PROMPT

    def sent_at(self, device_time: datetime | None) -> datetime:
        """In a backlog, a time that cannot be right gives way to the earliest: it must not bring a terminal back."""
        if self.is_prompt:
            return self.latest
        return device_time if device_time and self.earliest <= device_time <= self.latest else self.earliest

    def clock_offset(self, device_time: datetime | None) -> int | None:
        """Seconds by which the device's clock is ahead. A backlog cannot tell."""
        return round((device_time - self.latest).total_seconds()) if device_time and self.is_prompt else None
