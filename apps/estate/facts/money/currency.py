"""The currency in which merchants are settled, and the one way to print an amount with its currency."""

from decimal import Decimal

from apps.estate.dialect.currency import decimals, exponent_of, letters_of, settlement_currency

__all__ = ["currency_of", "in_minor_units", "priced", "settlement_currency"]


def currency_of(code: str | int | None) -> str | None:
    """The ISO 4217 letters for a row's code. A row with no such code is in the settlement currency."""
    return (letters_of(str(code)) if code else None) or settlement_currency()


def priced(amount: Decimal | float, currency: str | None = None) -> str:
    """Such as "AED 1,234.50", "KWD 5.125" or "JPY 500". The estate's own currency, unless another is given."""
    letters, exact = currency or settlement_currency(), Decimal(str(amount))
    places = exponent_of(letters)
    if round(exact, places) != round(exact, decimals()):  # no digit that the estate holds is dropped
        places = max(places, decimals())
    return f"{letters or ''} {exact:,.{places}f}".lstrip()


def in_minor_units(amount: Decimal) -> int:
    """The tracer's "cents"."""
    return round(amount.scaleb(decimals()))
