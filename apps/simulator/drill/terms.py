"""What a drill holds fixed. docs/drill.md states it, and none of it may move to meet an aim."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from random import Random

from apps.simulator.live.faults.catalogue import KINDS
from apps.simulator.live.faults.settlement import BEFORE_SETTLEMENT
from apps.simulator.live.pushes import DAYS_BETWEEN_VERSIONS
from apps.simulator.traffic.routine import CONFIG_TYPES
from apps.simulator.world.world import Blueprint, World

DAYS, QUICK_DAYS, TERMINALS, HISTORY_DAYS = 3, 2, 500, 21
EVENTFULNESS = 3
SETTLEMENT_EVENTFULNESS = 2  # at 3, hardly a settlement run would be left on which to give a false warning
FIRST_START = datetime(2026, 1, 1, tzinfo=UTC)

ANSWERS_BY_DAY, ANSWERS_BY_NIGHT = timedelta(minutes=15), timedelta(minutes=45)
OVERLOOKED_SHARE = 0.1

LEARNING_IS_JUDGED_BY = "calibration_gap"


class Arm(StrEnum):
    OLD_RULES = "old_rules"
    AGENTS = "agents"
    NO_LEARNING = "no_learning"


@dataclass(frozen=True)
class Run:
    seed: int
    arm: Arm
    days: float
    terminals: int = TERMINALS

    @property
    def blueprint(self) -> Blueprint:
        start = FIRST_START + timedelta(days=Random(self.seed).randrange(365))
        return Blueprint(f"drill {self.seed}", self.terminals, HISTORY_DAYS, "UTC", start)


def fault_mix(world: World) -> dict[str, float]:
    """The usual mix, packed closer. Sound releases are packed as closely, so that the share of bad ones stays."""
    mix = {
        name: kind.per_week * (SETTLEMENT_EVENTFULNESS if kind.hours == BEFORE_SETTLEMENT else EVENTFULNESS)
        for name, kind in KINDS.items()
    }
    routine_versions = 7 * len(world.models) * len(CONFIG_TYPES) / DAYS_BETWEEN_VERSIONS
    return mix | {"new_template": (EVENTFULNESS - 1) * routine_versions, "good_rollout": EVENTFULNESS - 1}
