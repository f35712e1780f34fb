"""Steps on one time axis: when each was done, when it usually is, and when it was due."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from apps.console.charts.scales import TimeScale, Tone
from apps.core import wording


@dataclass(frozen=True)
class Milestone:
    label: str
    done_at: datetime | None = None
    due_at: datetime | None = None
    usual: tuple[datetime, datetime] | None = None


@dataclass(frozen=True)
class Deadlines:
    title: str
    milestones: Sequence[Milestone]
    now: datetime  # a step that is not done by then is overdue
    template: ClassVar = "charts/deadlines.html"

    def layout(self) -> dict[str, Any]:
        moments = [at for step in self.milestones for at in (step.done_at, step.due_at, *(step.usual or ())) if at]
        if not moments:
            return {}
        scale = TimeScale.holding(moments, margin=0.05)
        now = scale.place(self.now) if scale.start < self.now < scale.end else None
        return {"rows": [self._row(step, scale) for step in self.milestones], "ticks": scale.ticks(), "now": now}

    def _row(self, step: Milestone, scale: TimeScale) -> dict[str, Any]:
        tone, standing = self._standing(step)
        row: dict[str, Any] = {"step": step, "tone": tone, "standing": standing}
        row |= {name: scale.place(at) for name, at in (("done", step.done_at), ("due", step.due_at)) if at}
        if step.usual:
            since, until = map(scale.place, step.usual)
            row["usual"] = {"x": since, "width": round(max(until - since, 1), 2)}
        if tone == "bad":
            row["late_until"] = min(scale.place(step.done_at or self.now), 100)
        return row

    def _standing(self, step: Milestone) -> tuple[Tone, str]:
        reached = step.done_at or self.now
        if step.due_at and reached > step.due_at:
            return "bad", f"{wording.duration(reached - step.due_at)} {'late' if step.done_at else 'overdue'}"
        if not step.done_at:
            return "quiet", f"due at {wording.hour(step.due_at)}" if step.due_at else "not done"
        if step.due_at:
            return "good", "on time"
        return ("warn", "later than usual") if step.usual and reached > step.usual[1] else ("accent", "")
