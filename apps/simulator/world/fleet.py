"""Merchants and their terminals. Attributes travel together, as they do in a real fleet."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from apps.simulator.world import names

SERIAL_FORMATS = (
    "7{batch}0{number:08}",
    "{letter}{batch}{number:08}",
    "{letter}N{batch}-{number:07}",
    "00{batch}{number:07}",
)
BUSY_MERCHANTS, BUSY_SHARE = 3, 0.045
TEMPLATE_FEES = (135, 175, 210)  # in basis points


@dataclass(frozen=True)
class DeviceModel:
    vendor: str
    name: str
    bands: tuple[str, ...]
    is_portable: bool


@dataclass(eq=False, slots=True)
class Merchant:
    mid: str
    name: str
    trade: int  # its place in names.TRADES
    area: str
    hours: tuple[float, float] | None  # opening and closing, if it switches its terminals off at night
    fee_basis_points: int
    has_fee_template: bool
    kyc: str
    in_mms: bool
    terminals: list["Terminal"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Terminal:
    serial: str
    tid: str
    merchant: Merchant
    vendor: str
    model: str
    firmware_band: str
    area: str
    group_name: str
    tier: str
    connectivity: str
    carrier: str
    is_portable: bool
    sends_readings: bool
    busyness: float
    typed_merchant: str | None  # what someone typed into the TMS
    switch_serials: tuple[str, ...]  # how the switch spells it: once, twice, wrongly or not at all
    versions: dict[str, str] = field(default_factory=dict)
    sales: int = 0

    @property
    def merchant_id(self) -> str:
        return self.merchant.mid

    @property
    def is_traceable(self) -> bool:
        return self.switch_serials == (self.serial,) and self.typed_merchant == self.merchant.mid


class FleetBuilder:
    def __init__(self, random: Random) -> None:
        self.random = random
        count = random.randint(6, 10)
        self.areas = random.sample(names.PLACES, count)
        if random.random() < 0.25:
            self.areas = list(map(random.choice(names.NUMBERED_PLACES).format, range(1, count + 1)))
        self.area_weights = [random.uniform(1, 2) for _ in self.areas]
        self.carriers = random.sample(names.CARRIERS, random.randint(3, 4))
        self.coverage = {area: [random.uniform(1, 3) for _ in self.carriers] for area in self.areas}
        self.groups = random.sample(names.GROUPS, random.randint(4, 6))
        self.tiers = random.choice(names.TIERS)
        self.models = list(self._models())
        self.models_by_group = {group: [random.uniform(1, 4) for _ in self.models] for group in self.groups}
        self.serial_format, self.batch = random.choice(SERIAL_FORMATS), random.randint(1000, 9999)
        self.first_mid = random.choice((0, 2, 5, 7)) * 10**14 + random.randrange(10**11, 10**12)
        self.first_tid = random.choice((0, 3, 6)) * 10**7 + random.randrange(10**5, 10**6)
        self.closing_share, self.reading_share = random.uniform(0.08, 0.22), random.uniform(0.25, 0.4)

    def merchants(self, terminals: int) -> list[Merchant]:
        merchants: list[Merchant] = []
        shop_names, made = self._shop_names(), 0
        while made < terminals:
            size = self.random.choices((1, 2, 3, 5, 8, 14, 22), (22, 20, 18, 18, 13, 6, 3))[0]
            merchant = self._merchant(len(merchants), *next(shop_names))
            self._equip(merchant, range(made, min(made + size, terminals)))
            merchants.append(merchant)
            made += size
        usual_total = sum(terminal.busyness for merchant in merchants for terminal in merchant.terminals)
        for merchant in sorted(merchants, key=lambda merchant: -len(merchant.terminals))[:BUSY_MERCHANTS]:
            for terminal in merchant.terminals:
                terminal.busyness = usual_total * BUSY_SHARE / len(merchant.terminals)
        return merchants

    def _models(self) -> Iterator[DeviceModel]:
        random = self.random
        bands = random.sample([f"{major}.{minor}" for major in range(5, 9) for minor in (0, 1, 2, 4, 10, 12)], 5)
        for vendor, count in zip(random.sample(names.VENDORS, 4), (3, 2, random.randint(1, 2), 1), strict=True):
            style = random.choice(names.MODEL_FORMATS)
            for number in random.sample(range(11, 99), count):
                name = style.format(letter=vendor[0], number=number)
                yield DeviceModel(vendor, name, tuple(random.sample(bands, 3)), random.random() < 0.6)

    def _shop_names(self) -> Iterator[tuple[str, int]]:
        pairs = list(itertools.product(names.SHOP_FIRST_WORDS, names.SHOP_SECOND_WORDS, range(len(names.TRADES))))
        self.random.shuffle(pairs)
        for branch in itertools.count(1):
            for first, second, trade in pairs:
                yield f"{first} {second} {names.TRADES[trade][0]}{f' {branch}' if branch > 1 else ''}", trade

    def _merchant(self, number: int, name: str, trade: int) -> Merchant:
        random = self.random
        hours = (random.choice((6.5, 7, 7.5)), random.choice((21.5, 22, 22.5, 23)))
        has_template = random.random() < 0.7
        return Merchant(
            mid=f"{self.first_mid + number * 53:015}",
            name=name,
            trade=trade,
            area=random.choices(self.areas, self.area_weights)[0],
            hours=hours if random.random() < self.closing_share else None,
            fee_basis_points=random.choice(TEMPLATE_FEES) if has_template else category_fee(trade),
            has_fee_template=has_template,
            kyc=random.choices(("approved", "pending", "rejected"), (92, 5, 3))[0],
            in_mms=random.random() < 0.96,
        )

    def _equip(self, merchant: Merchant, numbers: range) -> None:
        random, coverage = self.random, self.coverage[merchant.area]
        group = random.choice(self.groups)
        tier = random.choices(self.tiers, (1, 2, 4) if len(numbers) > 7 else (5, 3, 1))[0]
        usual_carrier = random.choices(self.carriers, coverage)[0]
        for number in numbers:
            model = random.choices(self.models, self.models_by_group[group])[0]
            serial = self.serial_format.format(letter=model.vendor[0], batch=self.batch, number=100_003 + number * 17)
            links = (7, 3, 0) if model.is_portable else (1, 4, 5)
            typed = (merchant.mid, merchant.name[:32], f" {merchant.mid}", "TBC", None)
            spellings = ((serial,), (), (serial, serial), (f"SN{serial}",))
            merchant.terminals.append(
                Terminal(
                    serial=serial,
                    tid=f"{self.first_tid + number * 11:08}",
                    merchant=merchant,
                    vendor=model.vendor,
                    model=model.name,
                    firmware_band=random.choices(model.bands, (5, 3, 2))[0],
                    area=merchant.area,
                    group_name=group,
                    tier=tier,
                    connectivity=random.choices(("cellular", "wifi", "ethernet"), links)[0],
                    carrier=usual_carrier if random.random() < 0.6 else random.choices(self.carriers, coverage)[0],
                    is_portable=model.is_portable,
                    sends_readings=random.random() < self.reading_share,
                    busyness=random.uniform(0.3, 1.7),
                    typed_merchant=random.choices(typed, (92, 3, 1, 2, 2))[0],
                    switch_serials=random.choices(spellings, (94, 4, 1, 1))[0],
                )
            )


def category_fee(trade: int) -> int:
    return 150 + 15 * trade
