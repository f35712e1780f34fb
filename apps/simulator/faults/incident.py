"""Something planted, the way to ask about it, and the right answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from apps.simulator.script import Campaign, Payment, Release, Span
from apps.simulator.world.fleet import Merchant, Terminal
from apps.simulator.world.world import RiskRule

NOTHING_UNUSUAL, UNDETERMINED = "nothing_unusual", "undetermined"


@dataclass(frozen=True)
class Incident:
    kind: str  # family/variety
    form: str  # which wordings ask about it
    causes: tuple[str, ...] = ()  # any of these is right
    culprit: Mapping[str, str | int | Campaign | Release] = field(default_factory=dict)
    needs_input: bool = False
    mentions: Callable[[], tuple[str, ...]] = tuple  # a look-up's answer holds one of these
    is_fair: Callable[[], bool] = lambda: True  # asked once it has been played: did it leave enough of a mark?

    terminal: Terminal | None = None
    merchant: Merchant | None = None
    area: str = ""
    span: Span | None = None
    day: int | None = None
    campaign: Campaign | None = None
    release: Release | None = None
    rule: RiskRule | None = None
    payment: Payment | None = None
    checkpoint: str = ""
