"""What a merchant should have been paid, and the exceptions that are open."""

from datetime import date, timedelta
from decimal import Decimal

from apps.core import wording
from apps.domains.settlement.causes.merchant_profile import UNKNOWN_MID, named_merchant
from apps.domains.settlement.tools import get_exception_clusters, get_merchant_settlement_summary, get_recon_exceptions
from apps.domains.shared.stakes import at_stake
from apps.estate.facts import records
from apps.estate.facts.money.currency import priced
from apps.estate.facts.money.payouts import PayoutState
from apps.estate.facts.settlement.days import days_touched
from apps.estate.facts.settlement.merchants import Absence, Gap, LeftOut, SettlementSummary
from apps.estate.facts.shapes import WINDOW_DAYS
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import Affected
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import mention_standing, merchant_in_scope
from apps.investigations.topics import Answer, Situation, Topic
from apps.tools.lookups import resolve_identity

GAPS: dict[PayoutState, str] = {
    "on_its_way": "is on its way to the bank, and not yet overdue",
    "unconfirmed": "was sent, and the bank's confirmation is overdue",
    "failed": "is in a payout that failed and was not made good",
    "missing": "is in an approved MIS, but in no payout",
    "not_approved": "is in an MIS that is not approved",
    "wrong_amount": "is the difference between the MIS and the amount paid",
    "unknown": "is in a payout whose fate the records do not show",
}
ABSENCES: dict[Absence, str] = {
    "risk_hold": "held for risk",
    "exception": "kept out of the MIS by an unresolved exception",
    "no_reason": "in no MIS, with no reason recorded",
    "not_due": "not yet due to be settled",
    "other_date": "settled under another date",
    "reversed": "reversed, so not owed",
    "no_sale": "a refund, a void, a pre-authorisation or a check of a card, so not owed",
}
WITHHELD = ("risk_hold", "exception", "no_reason")
SHOWN = 3


def dates_asked_about(inquiry: Inquiry, default: timedelta) -> tuple[date, date, str]:
    day = inquiry.scope.settlement_date
    first, last = (day, day) if day else days_touched(*inquiry.window(default))
    return first, last, wording.day(first) if first == last else f"{wording.day(first)} to {wording.day(last)}"


def require_known(inquiry: Inquiry, mid: str) -> None:
    """So that a mistyped MID is not told that it is owed nothing."""
    if (chain := inquiry.read_if_able(resolve_identity, mid=mid)) and not chain.data.mid:
        raise NeedsInput(UNKNOWN_MID.format(mid))


def settlement(inquiry: Inquiry) -> Answer:
    mid = named_merchant(inquiry)
    first, last, dates = dates_asked_about(inquiry, timedelta(days=7))
    summary = inquiry.read(get_merchant_settlement_summary, mid=mid, first_date=first, last_date=last)
    data, money = summary.data, priced
    if not data.days and not data.left_out:
        require_known(inquiry, mid)
    withheld = sum((part.gross for part in data.left_out if part.reason in WITHHELD), Decimal())
    paid = "was paid in full" if data.net and not data.gaps else f"was paid {money(data.paid)}"
    owed = f"MID {mid} should have been paid {money(data.net)} for {dates}, and {paid}."
    lines = [
        owed,
        f"The MIS holds {wording.count(data.payments, 'payment')}: {money(data.gross)} gross,"
        f" less {money(data.mdr)} MDR and {money(data.vat)} VAT, is {money(data.net)} net.",
        *(_gap_told(gap, data) for gap in data.gaps),
        *(
            f"Not in that figure: {wording.count(part.payments, 'payment')} of {money(part.gross)} gross,"
            f" {_absence_told(part)}."
            for part in data.left_out
        ),
    ]
    if data.exceptions_without_payment:
        orphans = wording.count(data.exceptions_without_payment, "unresolved exception")
        lines.append(f"Nor does it count the payments behind {orphans}, which never reached the core.")
    overdue = sum((day.overdue for day in data.days), Decimal())
    if overdue or withheld:
        parts = ((overdue, "net is unpaid"), (withheld, "gross is kept out of settlement"))
        text = f"{wording.listed(f'{money(amount)} {what}' for amount, what in parts if amount)}."
        inquiry.report.money_at_stake = at_stake(overdue + withheld, cite(text, summary))
    mention_standing(inquiry, mid)
    further = f" A further {money(withheld)} gross is in no MIS." if withheld else ""
    deducted = f" The figure due is {money(data.gross)} of sales, less {money(data.mdr)} MDR and {money(data.vat)} VAT."
    return Answer(
        headline=owed + deducted * bool(data.mdr or data.vat) + further, claims=[cite(line, summary) for line in lines]
    )


def _absence_told(part: LeftOut) -> str:
    if part.reason != "no_reason" or not part.cleared:
        return ABSENCES[part.reason]
    whose = "" if part.cleared == part.payments else f" for {part.cleared:,} of them"
    return f"still in no MIS, although{whose} a hold was released or an exception resolved"


def _gap_told(gap: Gap, data: SettlementSummary) -> str:
    dates = wording.listed(map(wording.day, gap.settlement_dates))
    reasons = sorted({day.failure_reason for day in data.days if day.state == gap.state and day.failure_reason})
    said = f" (“{'”, “'.join(reasons)}”)" if reasons else ""
    what = GAPS[gap.state] if gap.amount > 0 or gap.state != "wrong_amount" else "was paid beyond the MIS's total"
    return f"{priced(abs(gap.amount))}, for {dates}, {what}{said}."


def exceptions(inquiry: Inquiry) -> Answer:
    mid, dated = merchant_in_scope(inquiry), bool(inquiry.scope.settlement_date or inquiry.scope.start)
    first, last, dates = dates_asked_about(inquiry, timedelta(days=WINDOW_DAYS))
    wanted = {"first_date": first, "last_date": last, "mid": mid}
    counts = inquiry.read(get_exception_clusters, **wanted, unresolved_only=not dated)
    data, whose = counts.data, f" of MID {mid}" if mid else ""
    if mid and not data.total:
        require_known(inquiry, mid)
    if dated:
        headline = f"For {dates}, {wording.count(data.total, 'exception')}{whose} arose: {data.unresolved:,} unresolved"
    else:
        headline = f"{wording.count(data.unresolved, 'unresolved exception')}{whose} from {dates}"
    headline += f", {data.overdue:,} overdue."
    if not data.total:
        headline = f"No exception{whose} {'arose for' if dated else 'is unresolved from'} {dates}."
    claims = [cite(headline, counts)]
    if data.types:
        claims.append(
            cite(f"By type: {wording.listed(f'{t.total:,} {t.exception_type}' for t in data.types)}.", counts)
        )
    for cluster in data.clusters[:SHOWN]:
        if cluster.total >= max(3, data.total / 10):
            where = f"the {cluster.dump_source} dump of {wording.day(cluster.settlement_date)}"
            among = wording.count(cluster.merchants, "merchant")
            claims.append(
                cite(f"A cluster: {cluster.total:,} {cluster.exception_type} in {where}, among {among}.", counts)
            )
    if not mid and data.merchants and (top := data.merchants[0]).merchant_mid and top.total >= max(3, data.total / 4):
        claims.append(cite(f"MID {top.merchant_mid} has {top.total:,} of them.", counts))
    if data.unresolved:
        still_open = inquiry.read(get_recon_exceptions, **wanted, unresolved_only=True)
        inquiry.report.affected = Affected(count=data.unresolved, evidence_id=still_open.id, field="exceptions")
        oldest = still_open.data.exceptions[0]
        due = f"{'was' if oldest.is_overdue else 'is'} due at {wording.moment(oldest.sla_due_at)}"
        claims.append(cite(f"The most urgent, exception {oldest.id} ({oldest.exception_type}), {due}.", still_open))
    return Answer(headline=headline, claims=claims)


LOOKUP_SETTLEMENT_TOPIC: Topic[Situation] = Topic(
    "lookup.settlement",
    settlement,
    "Dates are those of the payments; each is paid out the next morning. Only what the bank confirmed counts as paid.",
    records.OF_SETTLEMENT,
)
LOOKUP_EXCEPTIONS_TOPIC: Topic[Situation] = Topic(
    "lookup.exceptions",
    exceptions,
    "Exceptions are found by settlement date; any from other dates are not counted.",
    records.OF_SETTLEMENT,
)
