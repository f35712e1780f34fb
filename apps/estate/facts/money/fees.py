"""Fees that differ from the contract's rate.

The MMS keeps only today's rates, and an MIS does not say which card type a line is for. So a fee is right if it fits
any of the merchant's rates, and a run of older fees at one other rate is reported as a likely change of rate.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet
from pydantic import Field

from apps.core import wording
from apps.estate import identity
from apps.estate.facts.merchants.names import names_of
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.reading import amount_of
from apps.estate.facts.money.transfers import PayoutDays
from apps.estate.facts.settlement.days import Amount
from apps.estate.facts.shapes import Result, Row
from apps.estate.facts.tracing.rows import CARD
from apps.estate.models import MccMdrRate, MdrRate, MerchantMetadata, Mis, MisItem

FEWEST_AT_AN_OLD_RATE = 3
HUNDREDTH = Decimal("0.01")


class Line(NamedTuple):
    day: date
    rrn: str | None
    gross: Decimal
    fee: Decimal


class FeeDifference(Row):
    mid: str
    merchant: str | None
    payments: int
    first_date: date
    last_date: date
    charged: Amount
    excess: Amount = Field(description="beyond the nearest of today's rates; below zero if less was charged")
    charged_pct: Decimal = Field(description="the commonest among these payments")
    contract_pcts: list[Decimal]
    may_be_old_rate: bool = Field(description="all are at one rate, and none at today's came before them")
    rrn: str | None = Field(description="of the payment that differs most")


class FeeDifferences(Result):
    currency: str | None
    merchants_without_rates: int = Field(description="whose fees were not checked")
    differences: list[FeeDifference]

    def summary(self) -> str:
        excess = sum((one.excess for one in self.differences), Decimal())
        merchants = wording.count(len(self.differences), "merchant")
        return f"Fees differ from today's rates for {merchants}" + (f", by {priced(excess)} in all." if excess else ".")


def get_fee_differences(args: PayoutDays) -> FeeDifferences:
    """Card payments of some settlement dates whose MDR fits none of the merchant's rates today, by merchant."""
    days = dict(Mis.objects.filter(settlement_date__range=args.dates).values_list("id", "settlement_date"))
    items = MisItem.objects.filter(settlement_mis_id__in=list(days), gross_amount__gt=0)
    items = items.filter(merchant_mid=args.mid) if args.mid else items
    cards = items.filter(core_transaction__source_type=CARD)
    mids = set(items.values_list("merchant_mid", flat=True).distinct())
    rates, alike = contract_rates(mids), defaultdict(list)
    for mid, own in rates.items():
        alike[own].append(mid)
    odd: dict[str, list[Line]] = defaultdict(list)
    for own, some in alike.items():
        columns = "merchant_mid", "settlement_mis_id", "rrn", "gross_amount", "mdr_amount"
        for mid, mis_id, *line in identity.having(
            cards.exclude(_fits(own)).values_list(*columns), "merchant_mid", some
        ):
            odd[mid].append(Line(days[mis_id], *line))
    names = names_of(odd)
    found = [_difference(mid, names.get(mid), odd[mid], rates[mid], cards) for mid in odd]
    return FeeDifferences(
        currency=settlement_currency(),
        merchants_without_rates=len(mids - rates.keys()),
        differences=sorted(found, key=lambda one: (one.may_be_old_rate, -abs(one.excess), one.mid)),
    )


def contract_rates(mids: Iterable[str]) -> dict[str, tuple[Decimal, ...]]:
    """Its template's, or else its MCC's. A merchant with no record in the MMS, or with several, is left out."""
    by_template, by_mcc = defaultdict(set), defaultdict(set)
    for template_id, rate in MdrRate.objects.values_list("mdr_template_id", "rate_pct"):
        by_template[template_id].add(rate)
    for mcc_id, rate in MccMdrRate.objects.values_list("mcc_id", "rate_pct"):
        by_mcc[mcc_id].add(rate)
    metadata = MerchantMetadata.objects.values_list("merchant_refrence_number", "mdr_template_id", "mcc_id")
    records = identity.having(metadata, "merchant_refrence_number", mids)
    copies = Counter(mid for mid, *_ in records)
    rates = {mid: by_mcc[mcc] if template is None else by_template[template] for mid, template, mcc in records}
    return {mid: tuple(sorted(own)) for mid, own in rates.items() if own and copies[mid] == 1}


def _fits(rates: Iterable[Decimal]) -> Q:
    """Rounded up, down or to the nearest minor unit."""
    slack, fits = amount_of(1) * Decimal("0.9999"), Q()
    for rate in rates:
        fee = F("gross_amount") * (rate / 100)
        fits |= Q(mdr_amount__gt=fee - slack, mdr_amount__lt=fee + slack)
    return fits


def _difference(
    mid: str, name: str | None, lines: list[Line], rates: tuple[Decimal, ...], cards: QuerySet[Any]
) -> FeeDifference:
    def excess(line: Line) -> Decimal:
        return min((line.fee - (line.gross * rate / 100).quantize(amount_of(1)) for rate in rates), key=abs)

    charged = Counter((100 * line.fee / line.gross).quantize(HUNDREDTH) for line in lines).most_common(1)[0][0]
    is_one_rate = all(abs(line.fee - line.gross * charged / 100) < amount_of(1) for line in lines)
    last = max(line.day for line in lines)
    right_before = cards.filter(_fits(rates), merchant_mid=mid, settlement_mis__settlement_date__lt=last)
    # A small sale can round to the same fee at both rates.
    is_old = is_one_rate and len(lines) >= FEWEST_AT_AN_OLD_RATE and not right_before.exclude(_fits([charged])).exists()
    return FeeDifference(
        mid=mid,
        merchant=name,
        payments=len(lines),
        first_date=min(line.day for line in lines),
        last_date=last,
        charged=sum((line.fee for line in lines), Decimal()),
        excess=sum(map(excess, lines), Decimal()),
        charged_pct=charged,
        contract_pcts=list(rates),
        may_be_old_rate=is_old,
        rrn=max(lines, key=lambda line: abs(excess(line))).rrn,
    )
