"""For each cause: its hypothesis, what the report concludes, what to tell the merchant, and what to do."""

from dataclasses import dataclass

from apps.estate.facts.tracing.findings import Cause
from apps.investigations.report import SuggestedAction


@dataclass(frozen=True)
class Explanation:
    statement: str
    headline: str
    to_merchant: str  # names no rule, hold or internal reason, and promises no date or outcome
    actions: tuple[SuggestedAction, ...] = ()
    would_confirm: str = ""


def by_a_person(description: str) -> SuggestedAction:
    return SuggestedAction(description=description, risk_tier="T4")


RERUN_RECONCILIATION = SuggestedAction(description="Then rerun reconciliation for that day.", risk_tier="T2")
BEING_CHECKED = "{payment} was approved, but has not been settled yet. We are checking it."

EXPLANATIONS = {
    Cause.NOT_FOUND: Explanation(
        "There is no such payment.",
        "No such payment is on record.",
        "We could not find a payment with these details. Please send us a copy of the receipt.",
        would_confirm="The receipt, to check the reference, the terminal and the date.",
    ),
    Cause.DECLINED: Explanation(
        "The payment was declined.",
        "The payment was declined, so there is nothing to settle.",
        "{payment} was not approved, so there is nothing to pay out for it.",
    ),
    Cause.REVERSED: Explanation(
        "The payment was reversed.",
        "The payment was reversed, so there is nothing to settle.",
        "{payment} was reversed, so there is nothing to pay out for it.",
    ),
    Cause.QR_STUCK: Explanation(
        "It is a QR payment that the wallet never confirmed.",
        "The QR payment is stuck: the wallet never confirmed it.",
        "{payment} was not confirmed by the customer's wallet, so it has not been completed.",
        (
            by_a_person(
                "Ask the wallet's provider whether the customer was debited, and have it completed or refunded."
            ),
        ),
        "The wallet's own record of the payment.",
    ),
    Cause.NOT_IN_DUMP: Explanation(
        "It was approved, but is missing from that day's dump.",
        "The payment was approved, but is missing from that day's dump.",
        BEING_CHECKED,
        (by_a_person("Ask the dump's sender to present the payment."), RERUN_RECONCILIATION),
        "The dump file itself, to tell a row never sent from a row lost in parsing.",
    ),
    Cause.NOT_SYNCED: Explanation(
        "It was never copied to the core.",
        "The payment was never copied to the core, so it cannot be settled.",
        BEING_CHECKED,
        (by_a_person("Have the TMS team copy the payment to the core."), RERUN_RECONCILIATION),
    ),
    Cause.AMOUNT_MISMATCH: Explanation(
        "Its amount changes on the way.",
        "The amount changes at the {hop}.",
        "{payment} was approved, but our settlement records differ on an amount. We are checking it.",
        (by_a_person("Have finance establish the right amount and correct the record."),),
        "The receipt, for the amount that the customer agreed to.",
    ),
    Cause.RISK_HOLD: Explanation(
        "A risk hold keeps it out of the MIS.",
        "A risk hold keeps the payment out of the MIS.",
        "{payment} has not been settled. Please keep the receipt and any proof of the sale.",
        (by_a_person("Refer it to a risk supervisor; only they can release a hold."),),
    ),
    Cause.RECON_EXCEPTION: Explanation(
        "An unresolved reconciliation exception keeps it out of the MIS.",
        "An unresolved reconciliation exception keeps the payment out of the MIS.",
        BEING_CHECKED,
        (by_a_person("Have the settlement team resolve the exception."), RERUN_RECONCILIATION),
    ),
    Cause.NOT_IN_MIS: Explanation(
        "It is in no MIS, and no hold or open exception keeps it out.",
        "The payment is in no MIS, and no reason is recorded against it.",
        BEING_CHECKED,
        (by_a_person("Have the settlement team find why, and include it in the next MIS."),),
        "The log of the job that builds the MIS.",
    ),
    Cause.MIS_NOT_APPROVED: Explanation(
        "It is in an MIS that is overdue for approval.",
        "The payment is in an MIS that is overdue for approval.",
        "{payment} is included in a settlement that is running late. It has not been paid out yet.",
        (by_a_person("Ask the approver to review the MIS: every merchant in it is waiting."),),
    ),
    Cause.PAYOUT_MISSING: Explanation(
        "Its MIS was approved, but the merchant got no payout item.",
        "The payment is in an approved MIS, but no payout was made to the merchant.",
        "{payment} is included in your settlement, but the payout has not been made. We are checking it.",
        (by_a_person("Have finance find why the merchant was passed over, and raise the payout."),),
    ),
    Cause.PAYOUT_FAILED: Explanation(
        "No payout for its MIS succeeded.",
        "The payment is in an approved MIS, but the merchant's payout did not go through.",
        "{payment} is included in your settlement, but the bank transfer did not go through. We are checking it.",
        (by_a_person("Check the reason and the merchant's bank details, then have finance pay it again."),),
    ),
    Cause.PAYOUT_UNCONFIRMED: Explanation(
        "The payout was sent, and the bank's confirmation is overdue.",
        "The payout was sent, but the bank's confirmation is overdue.",
        "{payment} is in a payout that we sent to the bank, which has not confirmed it yet.",
        (by_a_person("Ask the bank for the batch's status before anything is sent again."),),
        "The bank's statement.",
    ),
    Cause.NOT_DUE: Explanation(
        "It is on its way, and the next step is not due yet.",
        "The payment is on schedule: the {hop} step is not due yet.",
        "{payment} is being processed, and is not yet due to be paid out.",
    ),
    Cause.PAID: Explanation(
        "It was paid in full.",
        "The payment was paid in full, and the bank confirmed it.",
        "{payment} was paid out to you, less fees, as part of one transfer for that settlement.",
    ),
}

UNANSWERED = Explanation(
    "The payment failed, and the cardholder may have been debited.",
    "The outcome is unknown: the payment failed and was not reversed, so the cardholder may have been debited.",
    "{payment} was not completed, and we are checking whether the customer was charged for it.",
    (by_a_person("Ask the issuer whether the cardholder was debited, and have the reversal completed if so."),),
    "The issuer's own record of the attempt.",
)

# In place of "no reason recorded", when a hold or an exception once gave one.
LEFT_BEHIND = Explanation(
    EXPLANATIONS[Cause.NOT_IN_MIS].statement,
    "The payment is still in no MIS, although {cleared}.",
    BEING_CHECKED,
    (by_a_person("Have the settlement team include it in the next MIS."),),
    EXPLANATIONS[Cause.NOT_IN_MIS].would_confirm,
)

# In place of "not due", when the payment waits like every other of its day for a dump that is late.
WAITING_FOR_A_LATE_DUMP = Explanation(
    EXPLANATIONS[Cause.NOT_DUE].statement,
    "The payment has no break of its own, but that day's dump is overdue.",
    "{payment} was approved. That day's settlement is running late.",
    (by_a_person("Ask the dump's sender for the file."),),
    "The dump, once it has been parsed.",
)
