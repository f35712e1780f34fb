"""Amounts that are not in the units that the mapping says."""

from decimal import Decimal
from statistics import median
from typing import Any

from apps.estate import models as tables
from apps.estate.dialect import currency
from apps.estate.dialect.samples import sample_of
from apps.estate.standing.faults import Check, Fault
from apps.estate.standing.rows import BESIDE_THE_CORE, beside_the_core

FEWEST_ROWS = 20
FAR_APART = 8  # times; no fee or tip explains it


def wrong_units(field: Any) -> Fault | None:
    stored = [amount for amount in sample_of(field.model).get(field.attname, ()) if amount]
    are_whole = all(map(currency.is_whole, stored))
    if field.in_minor_units and sum(not currency.is_whole(amount) for amount in stored) > len(stored) / 2:
        return Fault.of(Check.UNITS, field, "{} has fractions, though the mapping says that it is in minor units.")
    ratio = _against_the_core(field)
    if ratio and ratio > FAR_APART and (are_whole or field.in_minor_units):
        text = f"{{}} is {ratio:,.0f} times the same payments' amount in the core, so it seems to be in minor units."
        return Fault.of(Check.UNITS, field, text, finding=None if field.in_minor_units else "compared")
    has_minor_units = currency.exponent_of(currency.settlement_currency()) > 0
    if are_whole and len(stored) >= FEWEST_ROWS and has_minor_units and not (field.in_minor_units or field.is_optional):
        text = "{} holds only whole numbers, so it seems to be in minor units."
        return Fault.of(Check.UNITS, field, text, finding="whole")
    if ratio and not 1 / FAR_APART < ratio < FAR_APART and not wrong_units(_core_amount()):
        return Fault.of(Check.UNITS, field, f"{{}} is {ratio:.3g} times the same payments' amount in the core.")
    return None


def _against_the_core(field: Any) -> Decimal | None:
    if field.model not in BESIDE_THE_CORE or field.attname != BESIDE_THE_CORE[field.model].get("amount", "amount"):
        return None
    ratios: list[Decimal] = [abs(own / core) for own, core in beside_the_core(field.model, field.attname, "amount")]
    return median(ratios) if ratios else None


def _core_amount() -> Any:
    return tables.CoreTransaction._meta.get_field("amount")
