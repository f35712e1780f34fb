"""Why a merchant, or a whole run, was not paid for a day; and which payout has a bank's reference."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import partial

from apps.core import clock, wording
from apps.domains.payments.causes.txn.explanations import EXPLANATIONS
from apps.domains.settlement.causes.merchant_money import require_known
from apps.domains.settlement.tools import find_payout, get_money_owed, get_payouts, get_settlement_balance
from apps.domains.shared.stakes import at_stake
from apps.estate.facts import records
from apps.estate.facts.money.currency import priced
from apps.estate.facts.money.totals import MoneyOwed, OwedItem
from apps.estate.facts.money.transfers import Fate, PayoutsOfDays
from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.tracing.findings import CAUSES_AT, Cause, Hop
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.subjects import mention_standing, merchant_in_scope
from apps.investigations.topics import Missing, NothingUnusual, Refuted, Situation, Supported, Topic, Verdict

LATELY, ONE_DAY = timedelta(days=14), timedelta(days=1)
NAMED = 5
WHY = {
    Cause.MIS_NOT_APPROVED: "the MIS is overdue for approval",
    Cause.PAYOUT_MISSING: "the MIS was approved, but no payout was raised",
    Cause.PAYOUT_FAILED: "the payout did not go through",
    Cause.PAYOUT_UNCONFIRMED: "the payout was sent, and the bank's confirmation is overdue",
    Cause.AMOUNT_MISMATCH: "an amount changes on the way",
    Cause.NOT_IN_DUMP: "a payment is missing from the day's dump",
    Cause.NOT_SYNCED: "a payment was never copied to the core",
    Cause.RISK_HOLD: "a risk hold keeps a payment out of the MIS",
    Cause.RECON_EXCEPTION: "an unresolved exception keeps a payment out of the MIS",
    Cause.NOT_IN_MIS: "a payment is in no MIS",
}
STATEMENTS = {cause: f"{why[0].upper()}{why[1:]}." for cause, why in WHY.items()} | {
    Cause.NOT_DUE: "The money is on its way, and is not overdue.",
    Cause.PAID: "It was paid in full.",
    Cause.NOT_FOUND: "There is no such payout.",
}
BEFORE_THE_MIS = (Cause.NOT_IN_DUMP, Cause.NOT_SYNCED, Cause.RISK_HOLD, Cause.RECON_EXCEPTION, Cause.NOT_IN_MIS)


@dataclass(frozen=True)
class Found:
    """One thing that befell some of the money."""

    cause: Cause
    headline: str
    claims: list[Claim]
    amount: Decimal = Decimal()  # at stake
    hop: Hop | None = None
    currency: str | None = None  # if it may not be the estate's own

    @property
    def told(self) -> Claim:
        return self.claims[0].model_copy(update={"text": self.headline})


@dataclass(kw_only=True)
class Followed(Situation):
    found: list[Found]  # the first is the answer
    mid: str | None = None
    unread: str = ""  # why payments stuck before the MIS could not all be sought


def orient(inquiry: Inquiry) -> Followed | NothingUnusual:
    scope = inquiry.scope
    if scope.bank_reference:
        return _by_reference(inquiry, scope.bank_reference)
    day = scope.settlement_date
    asked = (day, day) if day else days_touched(scope.start, scope.end) if scope.start and scope.end else None
    mid = merchant_in_scope(inquiry)
    return _of_merchant(inquiry, mid, asked) if mid else _of_runs(inquiry, asked)


def _by_reference(inquiry: Inquiry, reference: str) -> Followed:
    read = inquiry.read(find_payout, bank_reference=reference)
    if not read.data.count:
        headline = f"No payout has the bank reference {reference}."
        return Followed(claims=[], found=[Found(Cause.NOT_FOUND, headline, [cite(headline, read)])])
    transfer = max(read.data.transfers, key=lambda one: one.payout.owed)
    payout, told = transfer.payout, read.data.summary().replace("It is", f"Bank transfer {reference} is", 1)
    if transfer.status == "failed" and payout.cause is not Cause.PAYOUT_FAILED:
        told += " That transfer failed, and a later one took its place."
    found = Found(payout.cause, f"{told} {payout.detail}", [cite(payout.detail, read)], payout.owed, _hop(payout.cause))
    parts = f"It is for {priced(payout.gross)} of sales, less {priced(payout.mdr)} MDR and {priced(payout.vat)} VAT."
    claims = [cite(told, read), *[cite(parts, read)] * (read.data.count == 1)]
    return Followed(claims=claims, found=[found], mid=payout.mid if read.data.count == 1 else None)


def _of_merchant(inquiry: Inquiry, mid: str, asked: tuple[date, date] | None) -> Followed | NothingUnusual:
    """With no day named, whatever is overdue counts, however old."""
    first, last = asked or _lately()
    dates = {"first_date": first, "last_date": last, "mid": mid}
    payouts = inquiry.read(get_payouts, **dates)
    owed = inquiry.read(get_money_owed, **dates) if asked else inquiry.read(get_money_owed, mid=mid)
    name = next((one.merchant for rows in (payouts.data.payouts, owed.data.items) for one in rows), None)
    whose = f"{name} (MID {mid})" if name else f"MID {mid}"
    if asked and not owed.data.items and (ever := inquiry.read_if_able(get_money_owed, mid=mid)):
        for other in _overdue(ever, whose)[:NAMED]:
            inquiry.mention(cite(other.headline, ever))
    found = [*_overdue(owed, whose), *(_fate(fate, payouts, whose) for fate in payouts.data.fates if fate.excess)]
    followed = Followed(claims=[_parts(payouts, first, last)] * bool(payouts.data.payouts), found=found, mid=mid)
    followed.unread = " ".join(owed.data.gaps)
    if found or payouts.data.payouts:
        followed.found = found or [_in_order(payouts, whose, first, last)]
        return followed
    require_known(inquiry, mid)
    return _without_an_mis(inquiry, followed, whose, first, last)


def _of_runs(inquiry: Inquiry, asked: tuple[date, date] | None) -> Followed | NothingUnusual:
    first, last = asked or _lately()
    payouts = inquiry.read(get_payouts, first_date=first, last_date=last)
    followed = Followed(claims=[_parts(payouts, first, last)] * bool(payouts.data.payouts), found=_broken(payouts))
    if not followed.found and first == last:
        # People name a batch by the day on which it goes out, which is the day after that of its payments.
        earlier = inquiry.read(get_payouts, first_date=first - ONE_DAY, last_date=first - ONE_DAY)
        if broken := _broken(earlier):
            taken = f"Nothing is overdue for {wording.day(first)} itself, so this is about the run of that morning."
            followed.found, followed.confidence = broken, Confidence.MEDIUM_HIGH
            followed.claims.append(cite(taken, payouts, earlier))
    if followed.found or payouts.data.payouts:
        followed.found = followed.found or [_in_order(payouts, "Merchants", first, last)]
        return followed
    owed = inquiry.read(get_money_owed, first_date=first, last_date=last)
    followed.found, followed.unread = _overdue(owed, "merchants"), " ".join(owed.data.gaps)
    return followed if followed.found else _without_an_mis(inquiry, followed, "merchants", first, last)


def _without_an_mis(
    inquiry: Inquiry, followed: Followed, whose: str, first: date, last: date
) -> Followed | NothingUnusual:
    balance = inquiry.read(get_settlement_balance, first_date=first, last_date=last, mid=followed.mid)
    days, period = balance.data.days, _period(first, last)
    if waiting := sum((day.not_due for day in days), Decimal()):
        headline = f"{priced(waiting)} of sales for {period} waits for its MIS, and is not yet due to {whose}."
        followed.found = [Found(Cause.NOT_DUE, headline, [cite(headline, balance)])]
    if waiting or balance.data.gaps:
        followed.unread = " ".join(balance.data.gaps)
        return followed
    carried = sum((day.carried_forward for day in days), Decimal())
    why = f"{priced(carried)} of sales went into another day's MIS" if carried else "there was no sale to settle"
    headline = f"No payout was due to {whose} for {period}: {why}."
    return NothingUnusual(headline=headline, claims=[cite(headline, balance)])


def _overdue(owed: Evidence[MoneyOwed], whose: str) -> list[Found]:
    found = []
    for group in owed.data.by_cause:
        cause, items = Cause(group.name), [item for item in owed.data.items if item.cause == group.name]
        days = sorted({item.settlement_date for item in items})
        dates = wording.listed(map(wording.day, days)) if 0 < len(days) <= NAMED else "several days"
        headline = f"{priced(group.amount, group.currency)} is overdue to {whose} for {dates}: {WHY[cause]}."
        claims = [cite(_item_told(one), owed) for one in items[:NAMED]]
        is_payout = any(item.kind == "payout" for item in items)
        hop = _hop(cause) if is_payout or cause is not Cause.AMOUNT_MISMATCH else None
        found.append(Found(cause, headline, claims or [cite(headline, owed)], group.amount, hop, group.currency))
    return found


def _item_told(item: OwedItem) -> str:
    what = f"RRN {item.rrn}" if item.rrn else f"The {item.kind} for {wording.day(item.settlement_date)}"
    return f"{what}, {priced(item.amount, item.currency)}: {item.reason} {item.doubt}".strip()


def _broken(payouts: Evidence[PayoutsOfDays]) -> list[Found]:
    """What holds up many merchants comes first, and of that the latest."""
    fates = [fate for fate in payouts.data.fates if fate.owed or fate.excess]
    fates.sort(key=lambda fate: (fate.merchants > NAMED, fate.settlement_date, fate.owed), reverse=True)
    return [
        _fate(fate, payouts, fate.largest.payee if fate.merchants == 1 else wording.count(fate.merchants, "merchant"))
        for fate in fates
    ]


def _fate(fate: Fate, payouts: Evidence[PayoutsOfDays], whose: str) -> Found:
    day, claims = wording.day(fate.settlement_date), [cite(fate.largest.detail, payouts)]
    if not fate.owed:
        headline = f"{priced(fate.excess)} more than was due went to {whose} for {day}."
        return Found(Cause.AMOUNT_MISMATCH, headline, claims, fate.excess, Hop.PAYOUT)
    headline = f"{priced(fate.owed)} is overdue to {whose} for {day}: {WHY[fate.cause]}."
    return Found(fate.cause, headline, claims, fate.owed, _hop(fate.cause))


def _in_order(payouts: Evidence[PayoutsOfDays], whose: str, first: date, last: date) -> Found:
    data, period = payouts.data, _period(first, last)
    unfinished = [fate for fate in data.fates if fate.cause not in (Cause.PAID, Cause.NOTHING_UNUSUAL)]
    if unfinished:
        fate = max(unfinished, key=lambda one: one.cause is not Cause.NOT_DUE)
        headline = f"{priced(data.net - data.paid)} for {period} is on its way, and is not overdue."
        return Found(fate.cause, headline, [cite(fate.largest.detail, payouts)])
    headline = (
        f"{whose} had {priced(data.paid)} for {period}, which is all that was due: {priced(data.gross)} of sales,"
        f" less {priced(data.mdr)} MDR and {priced(data.vat)} VAT."
    )
    return Found(Cause.PAID, headline, [cite(data.payouts[0].detail, payouts)])


def _parts(payouts: Evidence[PayoutsOfDays], first: date, last: date) -> Claim:
    data = payouts.data
    return cite(
        f"The MIS for {_period(first, last)} has {priced(data.gross)} gross, less {priced(data.mdr)} MDR and"
        f" {priced(data.vat)} VAT: {priced(data.net)} net. The bank has confirmed {priced(data.paid)}.",
        payouts,
    )


def _lately() -> tuple[date, date]:
    return clock.today() - LATELY, clock.today()


def _period(first: date, last: date) -> str:
    return wording.day(first) if first == last else f"{wording.day(first)} to {wording.day(last)}"


def _hop(cause: Cause) -> Hop | None:
    """For a payout, so an amount that changes does so there."""
    return next((hop for hop in reversed(Hop) if cause in CAUSES_AT[hop]), None)


PAYOUT: Topic[Followed] = Topic(
    "payout",
    orient,
    "Dates are those of the payments; each is paid out the next morning. Tillwatch does not see the bank's side.",
    records.OF_SETTLEMENT,
)


def judge(cause: Cause, inquiry: Inquiry, followed: Followed) -> Verdict:
    if found := next((one for one in followed.found if one.cause is cause), None):
        explanation = EXPLANATIONS[cause]
        return Supported(
            headline=found.headline,
            claims=found.claims,
            culprit={"hop": found.hop.value} if found.hop else {},
            weight=-followed.found.index(found),
            would_confirm=[explanation.would_confirm] if found.hop and explanation.would_confirm else [],
            actions=list(explanation.actions),
        )
    if not followed.found or followed.found[0].cause is Cause.UNDETERMINED:
        return Missing(followed.unread or "The records do not show how far the payout got.")
    if followed.unread and cause in BEFORE_THE_MIS:
        return Missing(followed.unread)
    lead = followed.found[0]
    return Refuted(lead.claims[0].model_copy(update={"text": "The records of these payouts show no such thing."}))


for rank, (name, statement) in enumerate(STATEMENTS.items()):
    PAYOUT.cause(name.value, statement, rank=rank)(partial(judge, name))


@PAYOUT.elaborates
def money_and_merchant(inquiry: Inquiry, followed: Followed) -> None:
    if not followed.found or not (lead := followed.found[0]).amount:
        return
    inquiry.report.money_at_stake = at_stake(lead.amount, lead.told, lead.currency)
    for other in followed.found[1 : NAMED + 1]:
        inquiry.mention(other.told)
    mention_standing(inquiry, followed.mid)
