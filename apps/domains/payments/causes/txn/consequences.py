"""What a payment's cause means: the money, the word to the merchant, and the merchant's standing."""

from apps.core import wording
from apps.domains.payments.causes.txn.causes import explanation_of
from apps.domains.payments.causes.txn.topic import TXN, Traced
from apps.estate.facts.tracing.findings import Cause, Hop, State
from apps.investigations.inquiry import Inquiry
from apps.investigations.report import Money
from apps.investigations.subjects import mention_standing

NOTHING_OWED = {Cause.DECLINED, Cause.REVERSED}
STANDING_BEARS_ON = {Cause.RISK_HOLD, Cause.NOT_IN_MIS, Cause.PAYOUT_MISSING, Cause.PAYOUT_FAILED}


def _paid_despite_break(traced: Traced) -> bool:
    return traced.trace.first_break is not None and traced.trace.at(Hop.BANK).state is State.PRESENT


@TXN.elaborates
def money_at_stake(inquiry: Inquiry, traced: Traced) -> None:
    trace, broken = traced.trace, traced.deciding
    if not (trace.payment and trace.first_break):
        return
    if broken.state is State.MISMATCHED and broken.amount is not None and broken.expected_amount is not None:
        amount, what = abs(broken.amount - broken.expected_amount), "the difference between the two amounts"
    elif _paid_despite_break(traced) or trace.cause in NOTHING_OWED or trace.payment.amount is None:
        return
    elif broken.hop in (Hop.PAYOUT, Hop.BANK) and broken.expected_amount is not None:
        amount, what = broken.expected_amount, "the merchant's net total in that MIS, which includes this payment"
    else:
        amount, what = trace.payment.amount, "the payment before fees"
    claim = traced.claim(f"{wording.money(amount)}, {what}.")
    inquiry.report.money_at_stake = Money(amount=amount, **claim.model_dump())


@TXN.elaborates
def message_to_merchant(inquiry: Inquiry, traced: Traced) -> None:
    if _paid_despite_break(traced):
        inquiry.report.recovery = traced.claim(f"It was paid out all the same. {traced.trace.at(Hop.BANK).detail}")
        if traced.trace.cause is not Cause.AMOUNT_MISMATCH:
            return  # the records contradict each other, so a person should choose the words
    if not (explanation := explanation_of(traced)):
        return
    words = ["Your payment"]
    if payment := traced.trace.payment:
        words += [f"of {wording.money(payment.amount)}"] if payment.amount is not None else []
        words += [f"on {wording.day(payment.day)}"] if payment.day else []
        words += [f"(reference {payment.rrn})"] if payment.rrn else []
    inquiry.report.merchant_message = explanation.to_merchant.format(payment=" ".join(words))


@TXN.elaborates
def merchant_context(inquiry: Inquiry, traced: Traced) -> None:
    if traced.trace.payment and traced.trace.cause in STANDING_BEARS_ON:
        mention_standing(inquiry, traced.trace.payment.mid)
