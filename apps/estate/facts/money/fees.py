"""Fees that differ from the contract's rate.

The MMS keeps only today's rates, and an MIS does not say which card type a line is for. So a fee is right if it fits
any of the merchant's rates, and a run of older fees at one other rate is reported as a likely change of rate. No table
has the rate of VAT, so it is the one that most lines bear.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from django.db.models import F, Q, QuerySet
from pydantic import Field

from apps.core import wording
from apps.estate import identity
from apps.estate.facts import frames
from apps.estate.facts.arrays import Numbers, np
from apps.estate.facts.extracts.settlement import ITEMS
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.merchants.names import names_of
from apps.estate.facts.money.currency import priced, settlement_currency
from apps.estate.facts.money.reading import amount_of
from apps.estate.facts.money.transfers import PayoutDays
from apps.estate.facts.reading import present
from apps.estate.facts.settlement.days import Amount
from apps.estate.facts.shapes import Result, Row
from apps.estate.facts.tracing.rows import CARD, QR
from apps.estate.models import MccMdrRate, MdrRate, MerchantMetadata, Mis, MisItem

FEWEST_AT_AN_OLD_RATE = 3
LINES_THAT_SHOW_VAT, FEWEST_THAT_SHOW_VAT = 300, 3
HUNDREDTH = Decimal("0.01")

Rates = dict[str, tuple[Decimal, ...]]  # by MID
ChargeName = Literal["card", "qr", "vat"]
CHANNELS: tuple[tuple[ChargeName, str], ...] = (("card", CARD), ("qr", QR))


class Charge(NamedTuple):
    """What some lines of the MIS are charged, as a share of another of their amounts."""

    name: ChargeName
    lines: QuerySet[Any]
    base: str = "gross_amount"
    fee: str = "mdr_amount"

    def fits(self, rates: Iterable[Decimal]) -> Q:
        """Rounded up, down or to the nearest minor unit."""
        slack, fits = amount_of(1) * Decimal("0.9999"), Q()
        for rate in rates:
            due = F(self.base) * (rate / 100)
            fits |= Q(**{f"{self.fee}__gt": due - slack, f"{self.fee}__lt": due + slack})
        return fits


class Line(NamedTuple):
    day: date
    rrn: str | None
    base: Decimal
    fee: Decimal

    @property
    def pct(self) -> Decimal:
        return 100 * self.fee / self.base

    def is_at(self, rate: Decimal) -> bool:
        return abs(self.fee - self.base * rate / 100) < amount_of(1)


class FeeDifference(Row):
    mid: str
    merchant: str | None
    charge: ChargeName = Field(description="the MDR on card or on QR payments, or the VAT on either")
    payments: int
    first_date: date
    last_date: date
    charged: Amount
    excess: Amount = Field(description="beyond the nearest of today's rates; below zero if less was charged")
    charged_pct: Decimal = Field(description="the commonest among these payments")
    contract_pcts: list[Decimal] = Field(description="for VAT, the usual rate")
    may_be_old_rate: bool = Field(description="all are at one rate, and none at today's came before them")
    rrn: str | None = Field(description="of the payment that differs most")


class FeeDifferences(Result):
    currency: str | None
    merchants_without_rates: int = Field(description="whose fees were not checked")
    vat_pct: Decimal | None = Field(description="the usual rate; none if the lines show none, and VAT was not checked")
    differences: list[FeeDifference]

    def summary(self) -> str:
        over = sum((one.excess for one in self.differences if one.excess > 0), Decimal())
        under = sum((-one.excess for one in self.differences if one.excess < 0), Decimal())
        sums = wording.listed(
            f"{priced(total)} too {way}" for total, way in ((over, "much"), (under, "little")) if total
        )
        merchants = wording.count(len({one.mid for one in self.differences}), "merchant")
        return f"Fees differ from today's rates for {merchants}" + (f": {sums} was charged." if sums else ".")


def get_fee_differences(args: PayoutDays) -> FeeDifferences:
    """By merchant, payments of some settlement dates with unusual VAT, or an MDR that fits none of its rates today."""
    days = dict(Mis.objects.filter(settlement_date__range=args.dates).values_list("id", "settlement_date"))
    everyones = MisItem.objects.filter(settlement_mis_id__in=list(days), gross_amount__gt=0)
    items = everyones.filter(merchant_mid=args.mid) if args.mid else everyones
    vat = _usual_vat(everyones)
    rates, mids, suspects = (not args.mid and _sifted(days, vat)) or _unsifted(items)
    doubted, found = {mid: own for mid, own in rates.items() if mid in suspects}, []
    for name, source in CHANNELS:
        found += _differences(Charge(name, items.filter(core_transaction__source_type=source)), doubted, days)
    if vat is not None:
        taxed = Charge("vat", items.filter(mdr_amount__gt=0), "mdr_amount", "vat_amount")
        found += _differences(taxed, dict.fromkeys(suspects, (vat,)), days)
    return FeeDifferences(
        currency=settlement_currency(),
        merchants_without_rates=len(mids - rates.keys()),
        vat_pct=vat,
        differences=sorted(found, key=lambda one: (one.may_be_old_rate, -abs(one.excess), one.mid)),
    )


def _unsifted(items: QuerySet[Any]) -> tuple[Rates, set[str], set[str]]:
    mids = set(items.values_list("merchant_mid", flat=True).distinct())
    return contract_rates(mids), mids, mids


def _sifted(reports: Iterable[int], vat: Decimal | None) -> tuple[Rates, set[str], set[str]] | None:
    """Rates, all the merchants, and those with a line that may be odd. The cache only points to these."""
    rates, mids, suspects = Rates(), set[str](), set[str]()
    for mis_id in reports:
        if (lines := frames.kept(ITEMS, ["mid", "gross", "mdr", "vat"], [Span(mis_id, mis_id + 1)])) is None:
            return None
        lines = {name: column[lines["gross"] > 0] for name, column in lines.items()}
        new = set(frames.texts(frames.distinct(lines["mid"]))) - mids
        rates, mids = rates | contract_rates(new), mids | new
        is_odd = frames.is_among(lines["mid"], numbers := frames.numbered(rates))
        for place in range(max(map(len, rates.values()), default=0)):
            theirs = frames.by_text(numbers, [float(own[place % len(own)]) for own in rates.values()], 0.0)
            is_odd &= ~_surely_fit(lines["mdr"], lines["gross"], theirs[lines["mid"]])
        if vat is not None:
            is_odd |= (lines["mdr"] > 0) & ~_surely_fit(lines["vat"], lines["mdr"], float(vat))
        suspects.update(frames.texts(lines["mid"][is_odd]))
    return rates, mids, suspects


def _surely_fit(fees: Numbers, bases: Numbers, pct: Any) -> Any:
    """A little stricter than `Charge.fits`, which has the last word."""
    return np.abs(fees - bases * (pct / 100)) < 999 * float(amount_of(1))


def contract_rates(mids: Iterable[str]) -> Rates:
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


def _usual_vat(items: QuerySet[Any]) -> Decimal | None:
    """The rate that fits most of the newest lines. Rounding lets several fit, and then the plainest is taken."""
    if not present(MisItem, "vat_amount"):
        return None
    newest = items.filter(mdr_amount__gt=0).order_by("-id").values_list("mdr_amount", "vat_amount")
    lines = [Line(date.min, None, *amounts) for amounts in newest[:LINES_THAT_SHOW_VAT]]
    rates = [rate for places in (0, 1) for rate, _ in Counter(round(one.pct, places) for one in lines).most_common(5)]
    fitting = {rate: sum(line.is_at(rate) for line in lines) for rate in rates}
    best = max(fitting, key=fitting.__getitem__, default=None)
    return best if best is not None and fitting[best] >= max(FEWEST_THAT_SHOW_VAT, len(lines) / 2) else None


def _differences(charge: Charge, rates: Rates, days: dict[int, date]) -> list[FeeDifference]:
    alike = defaultdict(list)
    for mid, own in rates.items():
        alike[own].append(mid)
    odd: dict[str, list[Line]] = defaultdict(list)
    for own, some in alike.items():
        columns = "merchant_mid", "settlement_mis_id", "rrn", charge.base, charge.fee
        lines = charge.lines.exclude(charge.fits(own)).values_list(*columns)
        for mid, mis_id, *line in identity.having(lines, "merchant_mid", some):
            odd[mid].append(Line(days[mis_id], *line))
    names = names_of(odd)
    return [_difference(charge, mid, names.get(mid), odd[mid], rates[mid]) for mid in odd]


def _difference(
    charge: Charge, mid: str, name: str | None, lines: list[Line], rates: tuple[Decimal, ...]
) -> FeeDifference:
    def excess(line: Line) -> Decimal:
        return min((line.fee - (line.base * rate / 100).quantize(amount_of(1)) for rate in rates), key=abs)

    charged = Counter(line.pct.quantize(HUNDREDTH) for line in lines).most_common(1)[0][0]
    is_a_run = len(lines) >= FEWEST_AT_AN_OLD_RATE and all(line.is_at(charged) for line in lines)
    last = max(line.day for line in lines)
    right_before = charge.lines.filter(charge.fits(rates), merchant_mid=mid, settlement_mis__settlement_date__lt=last)
    return FeeDifference(
        mid=mid,
        merchant=name,
        charge=charge.name,
        payments=len(lines),
        first_date=min(line.day for line in lines),
        last_date=last,
        charged=sum((line.fee for line in lines), Decimal()),
        excess=sum(map(excess, lines), Decimal()),
        charged_pct=charged,
        contract_pcts=list(rates),
        # A small sale can round to the same fee at both rates.
        may_be_old_rate=is_a_run and not right_before.exclude(charge.fits([charged])).exists(),
        rrn=max(lines, key=lambda line: abs(excess(line))).rrn,
    )
