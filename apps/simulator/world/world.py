"""An estate before anything happens in it: its fleet, its catalogue and its habits."""

from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random
from zoneinfo import ZoneInfo

from apps.simulator.world import names
from apps.simulator.world.calendar import DAY, Calendar
from apps.simulator.world.fleet import DeviceModel, FleetBuilder, Merchant, Terminal

FIRST_PRESENT = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())
TERMINAL_LIMITS, DAY_LIMITS = (200, 200_000), (21, 120)


@dataclass(frozen=True)
class Blueprint:
    """Whatever is left out is drawn from the seed."""

    seed: str
    terminals: int | None = None
    days: int | None = None
    time_zone: str | None = None
    now: datetime | None = None
    payments_per_terminal_day: float = 0.45
    is_tidy: bool = False  # chance leaves no loose end: no unpaid payment, lasting hold or abandoned terminal


@dataclass(frozen=True)
class Habits:
    """This estate's normal."""

    stray_outages_per_terminal_day: float
    push_failure_rate: float
    upgrade_failure_rate: float
    payments_per_day: float
    decline_rate: float
    qr_share: float
    exception_rate: float
    recon_minutes: int
    first_unpurged_day: int
    is_tidy: bool


@dataclass(frozen=True)
class RiskRule:
    id: int
    name: str
    threshold: int
    hits_per_day: float


@dataclass(frozen=True)
class World:
    seed: str
    calendar: Calendar
    habits: Habits
    merchants: list[Merchant]
    terminals: list[Terminal]
    models: list[DeviceModel]
    areas: list[str]
    groups: list[str]
    app_name: str
    bins: list[str]
    currency: str
    risk_rules: list[RiskRule]
    qr_rules: list[str]

    def random(self, purpose: str) -> Random:
        """A stream of its own for each part, so that a change to one leaves the others' draws alone."""
        return Random(f"{self.seed}/{purpose}")


def create_world(blueprint: Blueprint) -> World:
    random = Random(blueprint.seed)
    size, days, zone = random.randint(1500, 2600), random.randint(44, 52), random.choice(names.ZONES)
    size, now = blueprint.terminals or size, FIRST_PRESENT + random.randrange(6 * 365 * DAY)
    calendar = Calendar(
        ZoneInfo(blueprint.time_zone or zone),
        int(blueprint.now.timestamp()) if blueprint.now else now,
        blueprint.days or days,
    )
    habits = Habits(
        stray_outages_per_terminal_day=random.uniform(0.015, 0.05),
        push_failure_rate=random.uniform(0.015, 0.06),
        upgrade_failure_rate=random.uniform(0.015, 0.05),
        payments_per_day=size * blueprint.payments_per_terminal_day,
        decline_rate=random.uniform(0.04, 0.08),
        qr_share=random.uniform(0.18, 0.28),
        exception_rate=random.uniform(0.002, 0.008),
        recon_minutes=random.randint(25, 50),
        first_unpurged_day=random.randint(3, 6),
        is_tidy=blueprint.is_tidy,
    )
    fleet = FleetBuilder(random)
    merchants = fleet.merchants(size)
    rule_names = random.sample(names.RISK_RULES, random.randint(5, 7))
    return World(
        seed=blueprint.seed,
        calendar=calendar,
        habits=habits,
        merchants=merchants,
        terminals=[terminal for merchant in merchants for terminal in merchant.terminals],
        models=fleet.models,
        areas=fleet.areas,
        groups=fleet.groups,
        app_name=random.choice(names.APPS),
        bins=[str(number) for number in random.sample(range(420_000, 559_999), random.randint(5, 7))],
        currency=random.choice(("826", "978", "404", "356", "840")),
        risk_rules=[
            RiskRule(
                number, name, random.choice((8, 40, 600, 2000)), habits.payments_per_day * random.uniform(0.003, 0.008)
            )
            for number, name in enumerate(rule_names, start=random.choice((1, 11, 201)))
        ],
        qr_rules=random.sample(names.QR_RULES, 4),
    )
