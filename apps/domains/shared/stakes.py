"""A report's money at stake."""

from decimal import Decimal

from apps.estate.facts.money.currency import settlement_currency
from apps.investigations.report import Claim, Money


def at_stake(amount: Decimal, claim: Claim, currency: str | None = None) -> Money:
    """In the estate's own currency, unless another is given."""
    return Money(amount=amount, currency=currency or settlement_currency(), **claim.model_dump())
