"""The currency in which merchants are settled, and how many decimals the estate's amounts have."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache
from typing import Any

from django.apps import apps
from django.conf import settings

from apps.estate.dialect.memory import remembered
from apps.estate.dialect.samples import sample_of
from apps.estate.errors import SourceUnavailable, explaining_failures

USUAL_DECIMALS, MOST_DECIMALS = 2, 3
# Reading the whole ISO 4217 list takes longer than a trace, so the commonest two-decimal codes are known without it.
KNOWN = {"784": "AED", "682": "SAR", "634": "QAR", "840": "USD", "978": "EUR", "826": "GBP", "356": "INR"}


def settlement_currency() -> str | None:
    """Its ISO 4217 letters: CURRENCY, or else the switch's commonest. None if neither says."""
    return getattr(settings, "CURRENCY", "") or next(iter(currencies_at_switch().values()), None)


@remembered
def currencies_at_switch() -> dict[str, str]:
    """The letters for each code as it is stored, the commonest first."""
    codes = Counter(str(code).strip() for code in _sampled("ApprovedPayment", "currency_code") if code)
    return {code: letters for code, _ in codes.most_common() if (letters := letters_of(code))}


def letters_of(code: str) -> str | None:
    """From an ISO 4217 number or letters."""
    code = code.strip().upper().zfill(3)
    return KNOWN.get(code) or _listed().get(code, (None, 0))[0]


def exponent_of(letters: str | None) -> int:
    """A major unit has ten to this many minor ones."""
    if letters is None or letters in KNOWN.values():
        return USUAL_DECIMALS
    return _listed().get(letters, (letters, USUAL_DECIMALS))[1]


def codes_by_exponent() -> dict[int, list[str]]:
    """Numbers and letters, of the currencies that have other than two decimals."""
    codes: dict[int, list[str]] = {}
    for code, (_, exponent) in _listed().items():
        if exponent != USUAL_DECIMALS:
            codes.setdefault(exponent, []).extend({code, code.lstrip("0")})
    return codes


@remembered
def decimals() -> int:
    """Three if the currency or the payments have them, and otherwise two."""
    amounts = [*_sampled("CoreTransaction", "amount"), *_sampled("ApprovedPayment", "total_amount")]
    finer = sum(not is_whole(amount, 100) for amount in amounts if amount is not None)
    return MOST_DECIMALS if finer or exponent_of(settlement_currency()) > USUAL_DECIMALS else USUAL_DECIMALS


def as_amount(value: Decimal | float | str) -> Decimal:
    return Decimal(value).quantize(Decimal(1).scaleb(-decimals()))


def is_whole(stored: Any, times: int = 1) -> bool:
    """Allowing for SQLite, which keeps amounts as floats."""
    scaled = float(stored) * times if isinstance(stored, float | Decimal) else 0
    return abs(scaled - round(scaled)) < 1e-3


def _sampled(model: str, field: str) -> Sequence[Any]:
    with suppress(SourceUnavailable), explaining_failures():
        return sample_of(apps.get_model("estate", model)).get(field, ())
    return ()


@cache
def _listed() -> dict[str, tuple[str, int]]:
    from iso4217 import Currency

    currencies = [one for one in Currency if one.exponent is not None]
    return {code: (one.code, one.exponent or 0) for one in currencies for code in (one.code, f"{one.number:03}")}
