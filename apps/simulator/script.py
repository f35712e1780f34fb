"""What is going to happen in a world. Routine and faults both write here; the traffic turns it into rows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from apps.simulator.world.calendar import MINUTE
from apps.simulator.world.fleet import Terminal
from apps.simulator.world.world import RiskRule, World

CLOSING_JITTER = 9 * MINUTE


class Span(NamedTuple):
    start: int
    end: int


@dataclass(eq=False)
class Campaign:
    """One version of a template, and the pushes of it."""

    name: str
    config_type: str
    at: int
    targets: list[Terminal]
    change: dict[str, Any]
    vendor: str | None = None
    model: str | None = None
    is_corrupt: bool = False
    refusing: set[Terminal] = field(default_factory=set)
    not_applying: set[Terminal] = field(default_factory=set)
    applied_at: dict[Terminal, int] = field(default_factory=dict)  # where a fault depends on the moment
    id: int = 0  # ids and versions are given in time order, when it is played
    version: str = ""


@dataclass(eq=False)
class Release:
    """A package, and its rollout."""

    at: int
    targets: list[Terminal]
    wave_gap: int = 40 * MINUTE
    status: str = "completed"
    failing_step: dict[Terminal, str] = field(default_factory=dict)
    installed_at: dict[Terminal, int] = field(default_factory=dict)
    id: int = 0
    version: str = ""


class Fate(Enum):
    SETTLES = auto()
    DECLINED = auto()
    STUCK = auto()
    REVERSED = auto()
    REVERSAL_FAILS = auto()
    NOT_IN_DUMP = auto()
    NOT_SYNCED = auto()
    DUMP_DIFFERS = auto()
    CORE_DIFFERS = auto()
    MIS_DIFFERS = auto()
    HELD = auto()
    EXCEPTION_OPEN = auto()
    EXCEPTION_RESOLVED = auto()
    NOT_IN_MIS = auto()
    PAYOUT_MISSING = auto()
    PAYOUT_FAILS = auto()
    PAYOUT_REPEATED = auto()
    PAYOUT_DIFFERS = auto()


@dataclass(eq=False, slots=True)
class Payment:
    terminal: Terminal
    at: int
    cents: int
    is_qr: bool = False
    fate: Fate = Fate.SETTLES
    is_scripted: bool = False  # chance leaves it alone
    refusal: str = ""  # the response code, or the QR rule
    retry_of: "Payment | None" = None
    flagged_by: RiskRule | None = None
    bin: str = ""
    rrn: str = ""
    auth: str = ""
    stan: str = ""
    invoice: str = ""
    source_id: int = 0
    core_id: int | None = None
    merchant_net_cents: int = 0  # of the whole settlement day


@dataclass(eq=False)
class Storm:
    """A time in which some payments fail that would have gone through."""

    span: Span
    reaches: Callable[[Payment], bool]
    rate: float
    refusals: tuple[str, ...] = ()  # with none, they stick
    victims: int = 0


@dataclass
class Disruption:
    """How one settlement run departs from the usual."""

    late_dump: str = ""  # the source
    malformed_dump: str = ""
    recon_retries_meanwhile: bool = False
    failing_queue: str = ""
    exception_share: float = 0
    overrun: int = 0  # seconds past its deadline at which the troubled step ends
    approval_overrun: int = 0
    has_harmless_retry: bool = False
    has_harmless_delay: bool = False  # the QR dump is late, but leaves time enough
    is_never_approved: bool = False
    is_never_confirmed: bool = False


class RuleChange(NamedTuple):
    at: int
    rule: RiskRule
    before: int
    after: int


class Flood(NamedTuple):
    span: Span
    rule: RiskRule
    hits: int


class Script:
    def __init__(self, world: World) -> None:
        self.world = world
        self.strays: dict[Terminal, list[Span]] = defaultdict(list)
        self.outages: dict[Terminal, list[Span]] = defaultdict(list)
        self.readings: dict[tuple[Terminal, str], list[tuple[int, int]]] = defaultdict(list)
        self.group_changes: list[tuple[int, str]] = []
        self.campaigns: list[Campaign] = []
        self.queue_stuck_since: int | None = None
        self.releases: list[Release] = []
        self.payments: list[Payment] = []
        self.storms: list[Storm] = []
        self.disruptions: dict[int, Disruption] = {}  # by settlement day
        self.rule_changes: list[RuleChange] = []
        self.floods: list[Flood] = []
        self.spared: set[Terminal] = set()  # questions are asked about these, so chance leaves them alone

    def spare(self, terminal: Terminal) -> None:
        self.spared.add(terminal)
        self.strays.pop(terminal, None)

    def back_online_at(self, terminal: Terminal, moment: int) -> int | None:
        """None if it is surely online at that moment."""
        for spans in (self.outages.get(terminal, ()), self.strays.get(terminal, ())):
            for start, end in spans:
                if start <= moment < end:
                    return end
        if terminal.merchant.hours:
            calendar, (opens, closes) = self.world.calendar, terminal.merchant.hours
            local = calendar.local(moment)
            hour, margin = local.hour + local.minute / 60, (CLOSING_JITTER + MINUTE) / 3600
            if not opens + margin <= hour < closes - margin:
                return calendar.at(calendar.day_of(moment) + (hour > 12), opens + margin) + MINUTE
        return None

    def is_online(self, terminal: Terminal, moment: int) -> bool:
        return self.back_online_at(terminal, moment) is None
