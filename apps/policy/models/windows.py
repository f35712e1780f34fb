from collections.abc import Mapping
from datetime import datetime, timedelta
from difflib import get_close_matches

from django.core.exceptions import ValidationError
from django.db import models

from apps.core import clock, wording
from apps.core.directory import directory
from apps.policy.models.agents import Agent

SEGMENT_ATTRIBUTES = {
    "area": "Area",
    "carrier": "Carrier",
    "connectivity": "Connectivity",
    "model": "Model",
    "vendor": "Vendor",
    "firmware_band": "Firmware (major.minor)",
    "group_name": "Group",
    "tier": "Tier",
}


class MaintenanceWindow(models.Model):
    class Repeat(models.TextChoices):
        NEVER = "never", "Once"
        DAILY = "daily", "Every day"
        WEEKLY = "weekly", "Every week"

    class Reach(models.TextChoices):
        FLEET = "fleet", "The whole fleet"
        SEGMENT = "segment", "A segment"
        MERCHANT = "merchant", "A merchant"
        TERMINAL = "terminal", "A terminal"
        AGENT = "agent", "An agent"

    name = models.CharField(max_length=100)
    reach = models.CharField("covers", max_length=16, choices=Reach, default=Reach.FLEET)
    attribute = models.CharField(
        max_length=32, choices=SEGMENT_ATTRIBUTES, blank=True, help_text="For a segment: what its terminals share."
    )
    value = models.CharField(
        max_length=128, blank=True, help_text="The attribute's value, the MID, the serial number, or the agent (A2)."
    )
    starts_at = models.DateTimeField("starts", help_text="In business time. If it repeats, the first time.")
    ends_at = models.DateTimeField("ends")
    repeat = models.CharField(max_length=8, choices=Repeat, default=Repeat.NEVER)
    last_day = models.DateField(null=True, blank=True, help_text="The last day on which it starts again, if any.")
    enabled = models.BooleanField(default=True)

    class Meta:
        ordering = ["-starts_at"]

    def __str__(self) -> str:
        return self.name

    @property
    def period(self) -> timedelta | None:
        days: dict[str, int] = {self.Repeat.DAILY: 1, self.Repeat.WEEKLY: 7}
        return timedelta(days=days[self.repeat]) if self.repeat in days else None

    @property
    def key(self) -> str:
        """The attribute of a terminal that `value` is compared with."""
        names: dict[str, str] = {self.Reach.MERCHANT: "mid", self.Reach.TERMINAL: "serial_number"}
        return names.get(self.reach, self.attribute)

    def coverage(self) -> str:
        if self.reach == self.Reach.AGENT:
            return f"everything that {Agent(self.value).label} finds and does"
        covered, fleet = directory().terminals_with(self.key, self.value), directory().terminals_with("", "")
        if covered is None or fleet is None:
            return "terminals that cannot be counted now, since the estate cannot be read"
        if self.reach == self.Reach.FLEET:
            return f"all {wording.count(fleet, 'terminal')}, and whatever else any agent finds and does"
        return f"{covered:,} of the fleet's {wording.count(fleet, 'terminal')}"

    def covers(self, attributes: Mapping[str, object], agent: str = "") -> bool:
        """`attributes` are a subject's: `serial_number`, `mid`, and those that segments are made of."""
        if self.reach == self.Reach.FLEET:
            return True
        if self.reach == self.Reach.AGENT:
            return agent == self.value
        held = attributes.get(self.key)
        values = held if isinstance(held, list | tuple | set | frozenset) else [held]
        return any(value is not None and str(value).casefold() == self.value.casefold() for value in values)

    def open_until(self, moment: datetime) -> datetime | None:
        """When the occurrence that `moment` falls in ends. A repeat keeps its time of day when the clocks change."""
        if self.starts_at <= moment < self.ends_at:
            return self.ends_at
        if not self.period or moment < self.starts_at:
            return None
        start, end = _on_the_wall(self.starts_at), _on_the_wall(self.ends_at)
        latest = (_on_the_wall(moment) - start) // self.period
        for turn in (latest + 1, latest, latest - 1):
            shift = turn * self.period
            if turn < 1 or (self.last_day and (start + shift).date() > self.last_day):
                continue
            # A time that a change of clocks skips or repeats has two readings. The window takes the wider.
            opens = min(clock.as_utc((start + shift).replace(fold=fold)) for fold in (0, 1))
            closes = max(clock.as_utc((end + shift).replace(fold=fold)) for fold in (0, 1))
            if opens <= moment < closes:
                return closes
        return None

    def clean(self) -> None:
        errors = self._errors_of_reach() | (self._errors_of_time() if self.starts_at and self.ends_at else {})
        if errors:
            raise ValidationError(errors)

    def _errors_of_reach(self) -> dict[str, str]:
        errors = {}
        if bool(self.attribute) != (self.reach == self.Reach.SEGMENT):
            errors["attribute"] = "Only a segment has an attribute." if self.attribute else "Choose the attribute."
        if bool(self.value) == (self.reach == self.Reach.FLEET):
            errors["value"] = "Leave this empty for the whole fleet." if self.value else "Say which one."
        elif self.reach == self.Reach.AGENT and self.value not in Agent.values:
            errors["value"] = f"The agents are {', '.join(Agent.values)}."
        elif not errors and self.key and self.enabled and directory().terminals_with(self.key, self.value) == 0:
            errors["value"] = self._covers_nothing()
        return errors

    def _covers_nothing(self) -> str:
        known = directory().values_of(self.attribute) if self.attribute else None
        near = get_close_matches(self.value, known or [], cutoff=0.5)
        hint = f" Did you mean {wording.listed(near, 'or')}?" if near else ""
        return f"No terminal has that {SEGMENT_ATTRIBUTES.get(self.key, self.key).replace('_', ' ').lower()}.{hint}"

    def _errors_of_time(self) -> dict[str, str]:
        if self.ends_at <= self.starts_at:
            return {"ends_at": "It must end after it starts."}
        if self.period and _on_the_wall(self.ends_at) - _on_the_wall(self.starts_at) >= self.period:
            return {"ends_at": "It must end before it starts again. Give the end of the first time."}
        if self.last_day and not self.period:
            return {"last_day": "Only a window that repeats has a last day."}
        if self.last_day and self.last_day < clock.local(self.starts_at).date():
            return {"last_day": "That is before it first starts."}
        return {}


def _on_the_wall(moment: datetime) -> datetime:
    return clock.local(moment).replace(tzinfo=None)
