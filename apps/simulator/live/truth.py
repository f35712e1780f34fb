"""What really happened, for whoever judges a run. Nothing here reaches the estate's tables."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Fault:
    """Times are epoch seconds."""

    kind: str
    at: int
    serials: list[str] = field(default_factory=list)
    culprit: dict[str, Any] = field(default_factory=dict)
    remedies: tuple[str, ...] = ()  # the action tools that would mend it or stop its harm
    commands: tuple[str, ...] = ()  # those of send_device_command that would
    is_harmless: bool = False
    ended_at: int | None = None
    ended_by: str = ""  # a tool's name, `people` or `itself`
    failed_at: int | None = None  # when a trend ended in failure
    undo: list[Callable[[], object]] = field(default_factory=list, repr=False)

    @property
    def is_fixable(self) -> bool:
        return bool(self.remedies)

    def end(self, at: int, by: str) -> None:
        if self.ended_at is None:
            self.ended_at, self.ended_by = at, by
            for undo in self.undo:
                undo()
