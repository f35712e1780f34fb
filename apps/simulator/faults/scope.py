"""Questions that cannot be answered as they stand, and a plain look-up."""

from collections.abc import Iterator
from dataclasses import replace

from apps.simulator.faults.incident import Incident
from apps.simulator.faults.stage import Fault, Stage


def _question_back(variety: str) -> Incident:
    return Incident(f"scope/{variety}", f"scope.{variety}", needs_input=True)


def unclear(stage: Stage) -> Iterator[Incident]:
    yield _question_back("vague")
    stranger = replace(stage.world.terminals[-1], serial=f"{stage.world.terminals[-1].serial[:-6]}000001")
    yield replace(_question_back("unknown_serial"), terminal=stranger, day=stage.pick(stage.days()))


def two_dates(stage: Stage) -> Iterator[Incident]:
    """Read day first or month first, it is a date in the past."""
    today = stage.calendar.date_of(stage.calendar.today)
    dates = {day: stage.calendar.date_of(day) for day in stage.days()}
    day = stage.pick(
        day
        for day, date in dates.items()
        if date.month != date.day <= 12 and date.replace(month=date.day, day=date.month) < today
    )
    yield replace(_question_back("two_dates"), area=stage.pick(stage.world.areas), day=day)


def two_merchants(stage: Stage) -> Iterator[Incident]:
    first = stage.merchant(lambda shop: len(shop.terminals) < 4)
    stage.merchant(lambda shop: len(shop.terminals) < 4).name = first.name
    yield replace(_question_back("two_merchants"), merchant=first, day=stage.pick(stage.days()))


def kyc(stage: Stage) -> Iterator[Incident]:
    merchant = stage.merchant(lambda shop: shop.kyc != "approved")
    yield Incident("lookup/kyc", "lookup.kyc", mentions=lambda: (merchant.kyc,), merchant=merchant)


FAULTS: tuple[Fault, ...] = (unclear, two_dates, two_merchants, kyc)
