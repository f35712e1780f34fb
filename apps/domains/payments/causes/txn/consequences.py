"""What a payment's cause means: the money, the word to the merchant, and the merchant's standing."""

from apps.core import wording
from apps.domains.payments.causes.txn.causes import deductions_told, explanation_of
from apps.domains.payments.causes.txn.explanations import UNANSWERED
from apps.domains.payments.causes.txn.topic import TXN, Traced
from apps.domains.shared.stakes import at_stake
from apps.estate.facts.money.currency import priced
from apps.estate.facts.tracing.findings import Cause, Hop, State
from apps.estate.facts.tracing.kinds import Kind
from apps.investigations.evidence import Inquiry
from apps.investigations.subjects import mention_standing

NOTHING_OWED = {Cause.DECLINED, Cause.REVERSED}
STANDING_BEARS_ON = {Cause.RISK_HOLD, Cause.NOT_IN_MIS, Cause.PAYOUT_MISSING, Cause.PAYOUT_FAILED}


def _paid_despite_break(traced: Traced) -> bool:
    return traced.trace.first_break is not None and traced.trace.at(Hop.BANK).state is State.PRESENT


@TXN.elaborates
def unknown_outcome(inquiry: Inquiry, traced: Traced) -> None:
    """No cause is established, and yet somebody must act."""
    if explanation_of(traced) is UNANSWERED:
        report = inquiry.report
        report.headline, report.suggested_actions = UNANSWERED.headline, list(UNANSWERED.actions)
        report.would_confirm = [UNANSWERED.would_confirm]


@TXN.elaborates
def deductions(inquiry: Inquiry, traced: Traced) -> None:
    if parts := deductions_told(traced.trace):
        inquiry.report.finding.append(traced.claim(f"In the MIS, {parts}"))


@TXN.elaborates
def money_at_stake(inquiry: Inquiry, traced: Traced) -> None:
    trace, broken, currency = traced.trace, traced.deciding, None
    if not (trace.payment and trace.first_break):
        return
    if broken.state is State.MISMATCHED and broken.amount is not None and broken.expected_amount is not None:
        amount, what = abs(broken.amount - broken.expected_amount), "the difference between the two amounts"
    elif _paid_despite_break(traced) or trace.cause in NOTHING_OWED or trace.payment.amount is None:
        return
    elif broken.hop in (Hop.PAYOUT, Hop.BANK) and broken.expected_amount is not None:
        amount, what = broken.expected_amount, "the merchant's net total in that MIS, which includes this payment"
    elif trace.payment.kind is Kind.REFUND:
        amount, what, currency = abs(trace.payment.amount), "the refund, owed to the cardholder", trace.payment.currency
    elif trace.payment.due is None:
        amount, what, currency = trace.payment.amount, "the payment as it was made", trace.payment.currency
    else:
        amount, what = trace.payment.due, f"the payment before fees{', less what was reversed' * bool(trace.reversed)}"
    claim = traced.claim(f"{priced(amount, currency)}, {what}.")
    inquiry.report.money_at_stake = at_stake(amount, claim, currency)


@TXN.elaborates
def message_to_merchant(inquiry: Inquiry, traced: Traced) -> None:
    if _paid_despite_break(traced):
        inquiry.report.recovery = traced.claim(f"It was paid out all the same. {traced.trace.at(Hop.BANK).detail}")
        if traced.trace.cause is not Cause.AMOUNT_MISMATCH:
            return  # the records contradict each other, so a person should choose the words
    if not (explanation := explanation_of(traced)):
        return
    payment = traced.trace.payment
    is_in_doubt = bool(traced.trace.doubts) and traced.trace.cause in NOTHING_OWED
    if is_in_doubt or (payment and payment.kind is not Kind.SALE):
        return  # the sentences are a sale's, and one that denies money must be sure
    words = ["Your payment"]
    if payment:
        words += [f"of {priced(payment.amount, payment.currency)}"] if payment.amount is not None else []
        words += [f"on {wording.day(payment.day)}"] if payment.day else []
        words += [f"(reference {payment.rrn})"] if payment.rrn else []
        words += [f"less the {priced(undone, payment.currency)} reversed"] if (undone := traced.trace.reversed) else []
    sentences = [explanation.to_merchant.format(payment=" ".join(words))]
    if traced.trace.cause is Cause.PAID and (parts := deductions_told(traced.trace)):
        sentences.append(parts)
    inquiry.report.merchant_message = " ".join(sentences)


@TXN.elaborates
def merchant_context(inquiry: Inquiry, traced: Traced) -> None:
    if traced.trace.payment and traced.trace.cause in STANDING_BEARS_ON:
        mention_standing(inquiry, traced.trace.payment.mid)
