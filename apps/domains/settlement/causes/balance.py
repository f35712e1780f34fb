"""Whether too much was paid out, and whether too much was charged."""

from datetime import timedelta

from apps.core import wording
from apps.domains.settlement.causes.merchant_money import SHOWN, dates_asked_about, require_known
from apps.domains.settlement.tools import get_fee_differences, get_settlement_balance
from apps.estate.facts import records
from apps.estate.facts.money.currency import priced
from apps.estate.facts.money.fees import FeeDifference
from apps.estate.facts.money.transfers import PayoutRow
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Affected, Confidence
from apps.investigations.subjects import merchant_in_scope
from apps.investigations.topics import Answer, Situation, Topic

LATELY = timedelta(days=30)
CHARGES = {"card": "card fees", "qr": "QR fees", "vat": "VAT"}


def _known_merchant(inquiry: Inquiry) -> str | None:
    if mid := merchant_in_scope(inquiry):
        require_known(inquiry, mid)
    return mid


def overpayments(inquiry: Inquiry) -> Answer:
    mid = _known_merchant(inquiry)
    first, last, dates = dates_asked_about(inquiry, LATELY)
    balance = inquiry.read(get_settlement_balance, first_date=first, last_date=last, mid=mid)
    data, whom = balance.data, f" to MID {mid}" if mid else ""
    headline = f"No payout{whom} for {dates} was made twice or for too much."
    if found := data.overpayments:
        number = "At least " * data.capped + wording.count(len(found), "payout")
        headline = f"{number}{whom} for {dates} went beyond what was due."
        inquiry.report.affected = Affected(count=len(found), evidence_id=balance.id, field="overpayments")
    largest = sorted(found, key=lambda payout: -payout.excess)[:SHOWN]
    remainders = [
        f"{wording.day(day.settlement_date)} leaves {priced(day.remainder)} unexplained."
        for day in data.days
        if day.remainder
    ]
    return Answer(
        headline=" ".join([headline, data.summary(), *data.gaps]),
        claims=[cite(text, balance) for text in (data.summary(), *map(_overpaid, largest), *remainders[-SHOWN:])],
        confidence=Confidence.LOW if data.gaps else Confidence.HIGH,
    )


def _overpaid(payout: PayoutRow) -> str:
    sent = f"{priced(payout.sent)} in {wording.count(payout.items, 'payout item')}"
    return (
        f"{payout.payee} was sent {sent} for {wording.day(payout.settlement_date)}, against {priced(payout.net)} due."
    )


def fee_differences(inquiry: Inquiry) -> Answer:
    mid = _known_merchant(inquiry)
    first, last, dates = dates_asked_about(inquiry, LATELY)
    fees = inquiry.read(get_fee_differences, first_date=first, last_date=last, mid=mid)
    data, whose = fees.data, f" of MID {mid}" if mid else ""
    headline = data.summary() if data.differences else f"No fee{whose} for {dates} differs from today's rates."
    if unchecked := data.merchants_without_rates:
        headline += f" The fees of {wording.count(unchecked, 'merchant')} with no known rates were not checked."
    largest = sorted(data.differences, key=lambda one: -abs(one.excess))[:SHOWN]
    return Answer(
        headline=headline,
        claims=[cite(text, fees) for text in (headline, *map(_mischarged, largest))],
        confidence=Confidence.MEDIUM if unchecked or any(one.may_be_old_rate for one in largest) else Confidence.HIGH,
    )


def _mischarged(one: FeeDifference) -> str:
    rates = wording.listed((f"{rate}%" for rate in one.contract_pcts), "or")
    return (
        f"MID {one.mid} paid {priced(abs(one.excess))} {'more' if one.excess > 0 else 'less'} in {CHARGES[one.charge]} "
        f"on {wording.count(one.payments, 'payment')}, mostly at {one.charged_pct}% in place of {rates}."
    ) + " That may have been its rate at the time." * one.may_be_old_rate


LOOKUP_BALANCE_TOPIC: Topic[Situation] = Topic(
    "lookup.balance",
    overpayments,
    "Dates are those of the payments. A payout that is still pending counts as sent.",
    records.OF_SETTLEMENT,
)
LOOKUP_FEES_TOPIC: Topic[Situation] = Topic(
    "lookup.fees",
    fee_differences,
    "The MMS keeps only today's rates, and a fee passes if it fits any of the merchant's.",
    records.OF_SETTLEMENT,
)
