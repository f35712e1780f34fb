"""Every measure of success, with its aim. docs/measures.md defines each."""

from dataclasses import dataclass
from enum import StrEnum

from apps.agents.measures.tallies import Tallies, total


class Unit(StrEnum):
    SHARE = "share"
    POINTS = "points"  # a difference of two shares
    MINUTES = "minutes"
    RATIO = "ratio"
    COUNT = "count"

    def show(self, value: float) -> str:
        match self:
            case Unit.SHARE:
                return f"{value:.1%}"
            case Unit.POINTS:
                return f"{100 * value:.1f} points"
            case Unit.MINUTES:
                return f"{value:,.0f} min"
        return f"{value:,.0f}" if self is Unit.COUNT or value >= 100 else f"{value:.3g}"

    def show_change(self, before: float, after: float) -> str:
        if self in (Unit.SHARE, Unit.POINTS):
            return f"{100 * (after - before):+.1f} points"
        return f"{after / before - 1:+.0%}" if before and self is not Unit.COUNT else f"{after - before:+.3g}"


@dataclass(frozen=True)
class Aim:
    """The target is `level`, plus `of_start` times the value at the start."""

    words: str
    level: float = 0
    of_start: float = 0
    lower_is_better: bool = False
    is_strict: bool = False

    def target(self, start: float | None) -> float | None:
        if not self.of_start:
            return self.level
        return None if start is None else self.level + self.of_start * start

    def is_met(self, value: float, target: float) -> bool:
        lead = round(target - value if self.lower_is_better else value - target, 9)
        return lead > 0 if self.is_strict else lead >= 0


def at_least(share: float) -> Aim:
    return Aim(f"{share:.0%}", share)


def under(share: float) -> Aim:
    return Aim(f"under {share:.0%}", share, lower_is_better=True, is_strict=True)


def up_by(points: int) -> Aim:
    return Aim(f"+{points} points, or 95%", points / 100, of_start=1)


def down_by(percent: int) -> Aim:
    return Aim(f"-{percent}%", of_start=1 - percent / 100, lower_is_better=True)


NONE = Aim("none", lower_is_better=True)


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    unit: Unit
    aim: Aim | None
    lacking: str  # why it has no data, when it has none

    def value(self, tallies: Tallies) -> float | None:
        part, whole = total(tallies, self.name)
        if not whole:
            return None
        return part if self.unit is Unit.COUNT else part / whole


_HIDDEN = "Only a simulation knows this."
_UNRATED = "No report was rated."
_NO_DRIFT = "No template was first pushed in the window, and a day ago or more."
_NO_PUSH = "Nothing was pushed."

MEASURES = (
    Measure("right_cause", "Right primary cause", Unit.SHARE, at_least(0.98), _UNRATED),
    Measure("wrong_at_high", "Wrong at high confidence", Unit.COUNT, NONE, "No report at high confidence was rated."),
    Measure("first_break", "First break of a payment", Unit.SHARE, at_least(1), _HIDDEN),
    Measure("on_target", "On target version within 24 h", Unit.SHARE, up_by(30), _NO_DRIFT),
    Measure("on_target_of_possible", "Or, of what can converge", Unit.SHARE, at_least(0.95), _HIDDEN),
    Measure("drift_minutes", "Time from drift to verified version", Unit.MINUTES, down_by(75), _NO_DRIFT),
    Measure("pushes_acknowledged", "Pushes acknowledged with no repeat", Unit.SHARE, up_by(35), _NO_PUSH),
    Measure("futile_pushes", "Futile pushes for each delivery", Unit.RATIO, down_by(80), _NO_PUSH),
    Measure("findings_an_incident", "Raw findings for each incident shown", Unit.RATIO, Aim("8", 8), "No incident."),
    Measure("findings_in_a_storm", "The same, in a storm", Unit.RATIO, Aim("50", 50), "There was no storm."),
    Measure("causes_merged", "Incidents that merge two causes", Unit.COUNT, NONE, _HIDDEN),
    Measure("bad_rollouts_halted", "Bad rollouts halted before 5% fail", Unit.SHARE, at_least(0.98), "None was bad."),
    Measure("good_rollouts_halted", "Good rollouts halted", Unit.SHARE, under(0.02), "No good rollout began."),
    Measure("exceptions_in_time", "Exceptions closed before they are due", Unit.SHARE, up_by(30), "None fell due."),
    Measure("misses_warned", "Checkpoint misses warned 30 min ahead", Unit.SHARE, at_least(0.9), "None was missed."),
    Measure("false_warnings", "False warnings of a miss", Unit.SHARE, under(0.05), "No warning was given."),
    Measure("trends_caught", "Infrastructure trends caught in time", Unit.SHARE, at_least(0.9), _HIDDEN),
    Measure("proposals_right", "Proposals judged right", Unit.SHARE, at_least(0.95), "No proposal was judged."),
    Measure(
        "calibration_gap",
        "Gap between confidence and success",
        Unit.POINTS,
        Aim("4 points", 0.04, lower_is_better=True),
        "No action has an outcome.",
    ),
    Measure("closed_with_no_person", "Incidents closed with no person", Unit.SHARE, at_least(0.6), "None has ended."),
    Measure("ungated_actions", "Actions run without a valid gate", Unit.COUNT, NONE, "No action ran."),
)
