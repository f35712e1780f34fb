"""Everything that can be found at a hop: its state, the cause that it means, and how it is told."""

from dataclasses import dataclass
from enum import StrEnum


class Hop(StrEnum):
    SWITCH = "switch"
    DUMP = "dump"
    CORE = "core"
    MIS = "mis"
    PAYOUT = "payout"
    BANK = "bank"


class State(StrEnum):
    PRESENT = "present"
    ABSENT = "absent"
    MISMATCHED = "mismatched"
    BLOCKED = "blocked"
    PENDING = "pending"
    UNRESOLVED = "unresolved"


class Cause(StrEnum):
    DECLINED = "txn.declined"
    REVERSED = "txn.reversed"
    QR_STUCK = "txn.qr_stuck"
    NOT_IN_DUMP = "txn.not_in_dump"
    NOT_SYNCED = "txn.not_synced"
    AMOUNT_MISMATCH = "txn.amount_mismatch"
    RISK_HOLD = "txn.risk_hold"
    RECON_EXCEPTION = "txn.recon_exception"
    NOT_IN_MIS = "txn.not_in_mis"
    MIS_NOT_APPROVED = "txn.mis_not_approved"
    PAYOUT_MISSING = "txn.payout_missing"
    PAYOUT_FAILED = "txn.payout_failed"
    PAYOUT_UNCONFIRMED = "txn.payout_unconfirmed"
    PAID = "txn.paid"
    NOT_DUE = "txn.not_due"
    NOT_FOUND = "txn.not_found"
    UNDETERMINED = "undetermined"
    NOTHING_UNUSUAL = "nothing_unusual"  # it is not the kind of thing that is paid out


@dataclass(frozen=True, eq=False, slots=True)
class HopFinding:
    hop: Hop
    state: State
    sentence: str  # `it` is the trail's narration.Facts
    cause: Cause | None = None  # set on every break
    untested: tuple[Cause, ...] = ()  # what the estate lacks the data to decide here
    overdue: bool = False  # the whole day's run is behind, not this payment alone


SWITCH, DUMP, CORE, MIS, PAYOUT, BANK = Hop
PRESENT, ABSENT, MISMATCHED, BLOCKED, PENDING, UNRESOLVED = State

CAUSES_AT = {
    SWITCH: (Cause.DECLINED, Cause.REVERSED, Cause.QR_STUCK),
    DUMP: (Cause.NOT_IN_DUMP, Cause.AMOUNT_MISMATCH),
    CORE: (Cause.NOT_SYNCED, Cause.AMOUNT_MISMATCH),
    MIS: (Cause.RISK_HOLD, Cause.RECON_EXCEPTION, Cause.NOT_IN_MIS, Cause.MIS_NOT_APPROVED, Cause.AMOUNT_MISMATCH),
    PAYOUT: (Cause.PAYOUT_MISSING, Cause.PAYOUT_FAILED, Cause.AMOUNT_MISMATCH),
    BANK: (Cause.PAYOUT_UNCONFIRMED,),
}
NAMES = {SWITCH: "switch", DUMP: "dump", CORE: "core", MIS: "MIS", PAYOUT: "payout", BANK: "bank"}

UNREADABLE = {
    hop: HopFinding(hop, UNRESOLVED, f"The {NAMES[hop]} hop cannot be checked on this estate.", untested=CAUSES_AT[hop])
    for hop in Hop
}
UNCOMPARED = {
    hop: HopFinding(
        hop,
        UNRESOLVED,
        f"The {NAMES[hop]} has it, but the amounts cannot be compared.",
        untested=(Cause.AMOUNT_MISMATCH,),
    )
    for hop in (DUMP, CORE, MIS, PAYOUT)
}
# Only ever after an earlier break, which is the cause.
UNREACHED = {hop: HopFinding(hop, ABSENT, f"It did not reach the {NAMES[hop]}.") for hop in Hop}
NOT_NEEDED = {hop: HopFinding(hop, ABSENT, f"Nothing needs to reach the {NAMES[hop]}.") for hop in Hop}
WAITING = {hop: HopFinding(hop, PENDING, f"The {NAMES[hop]} step is still to come.") for hop in Hop}

APPROVED = HopFinding(SWITCH, PRESENT, "{it.switch} approved {it.amount} at {it.time}.")
PURGED = HopFinding(SWITCH, UNRESOLVED, "{it.switch} no longer has its row. Old rows are purged, so this is no break.")
PERHAPS_REVERSED = HopFinding(
    SWITCH, UNRESOLVED, "It was approved, but reversals cannot be read.", untested=(Cause.REVERSED,)
)
DECLINED = HopFinding(SWITCH, BLOCKED, "It was declined{it.when}{it.refusal}.", Cause.DECLINED)
REVERSED = HopFinding(SWITCH, BLOCKED, "It was reversed{it.reversed_when}.", Cause.REVERSED)
UNANSWERED = HopFinding(
    SWITCH,
    BLOCKED,
    "It failed{it.when}{it.refusal}, and {it.reversal_fate}, so the cardholder may have been debited.",
    Cause.UNDETERMINED,
    untested=(Cause.DECLINED, Cause.REVERSED),
)
VOIDED = HopFinding(SWITCH, BLOCKED, "It was voided{it.voided_when}.", Cause.REVERSED)
PARTLY_REVERSED = HopFinding(
    SWITCH, PRESENT, "Of its {it.amount}, {it.undone} was reversed{it.reversed_when}, which leaves {it.left} to settle."
)
MOVES_NO_MONEY = HopFinding(
    SWITCH, PRESENT, "It is a {it.kind}, not a sale, so there is nothing to settle for it.", Cause.NOTHING_UNUSUAL
)
QR_STUCK = HopFinding(
    SWITCH,
    BLOCKED,
    "The QR payment has been pending since {it.time}. The wallet is polled for two minutes only, so it is stuck.",
    Cause.QR_STUCK,
)
QR_POLLING = HopFinding(SWITCH, PENDING, "The QR payment began at {it.time}, and the wallet is still being polled.")

IN_DUMP = HopFinding(DUMP, PRESENT, "The dump for {it.dump_day} has it, for {it.dump_amount}.")
DUMP_DIFFERS = HopFinding(
    DUMP, MISMATCHED, "The dump for {it.dump_day} has {it.dump_amount}, not {it.amount}.", Cause.AMOUNT_MISMATCH
)
NOT_IN_DUMP = HopFinding(DUMP, ABSENT, "The {it.channel} dump for {it.day} was parsed without it.", Cause.NOT_IN_DUMP)
DUMP_TO_COME = HopFinding(DUMP, PENDING, "The dump for {it.day} is not in yet. It is needed by {it.dump_due}.")
DUMP_OVERDUE = HopFinding(
    DUMP, PENDING, "The {it.channel} dump for {it.day} was needed by {it.dump_due}, and {it.dump_fate}.", overdue=True
)

IN_CORE = HopFinding(CORE, PRESENT, "It is core transaction {it.core_id}, for {it.core_amount}.")
CORE_DIFFERS = HopFinding(
    CORE, MISMATCHED, "Core transaction {it.core_id} has {it.core_amount}, not {it.before_core}.", Cause.AMOUNT_MISMATCH
)
NOT_SYNCED = HopFinding(CORE, ABSENT, "It was never copied to the core, which takes minutes.", Cause.NOT_SYNCED)
SYNCING = HopFinding(CORE, PENDING, "It is only minutes old, and not yet copied to the core.")

IN_MIS = HopFinding(MIS, PRESENT, "It is in the approved MIS for {it.mis_day}, for {it.mis_amount}{it.after_fees}.")
MIS_DIFFERS = HopFinding(
    MIS, MISMATCHED, "The MIS for {it.mis_day} has {it.mis_amount}, not {it.before_mis}.", Cause.AMOUNT_MISMATCH
)
APPROVAL_TO_COME = HopFinding(MIS, PENDING, "It is in the MIS for {it.mis_day}, whose approval is due by {it.mis_due}.")
NOT_APPROVED = HopFinding(
    MIS,
    BLOCKED,
    "It is in the MIS for {it.mis_day}, which was due for approval by {it.mis_due} and is not approved.",
    Cause.MIS_NOT_APPROVED,
)
HELD = HopFinding(MIS, BLOCKED, "A risk hold keeps it out of the MIS: {it.hold}.", Cause.RISK_HOLD)
EXCEPTED = HopFinding(
    MIS, BLOCKED, "A reconciliation exception keeps it out of the MIS: {it.case}.", Cause.RECON_EXCEPTION
)
LEFT_OUT = HopFinding(
    MIS, ABSENT, "The MIS for {it.mis_day} left it out, and no hold or open exception says why.", Cause.NOT_IN_MIS
)
LEFT_OUT_UNEXPLAINED = HopFinding(
    MIS,
    ABSENT,
    "It is in no MIS, and the holds or exceptions that could say why cannot be read.",
    Cause.UNDETERMINED,
    untested=(Cause.RISK_HOLD, Cause.RECON_EXCEPTION, Cause.NOT_IN_MIS),
)
MIS_TO_COME = HopFinding(MIS, PENDING, "It belongs in the MIS for {it.mis_day}, which is due by {it.mis_due}.")
MIS_OVERDUE = HopFinding(
    MIS,
    ABSENT,
    "The MIS for {it.mis_day} was due by {it.mis_due} and has not been generated.",
    Cause.NOT_IN_MIS,
    overdue=True,
)

PAID_OUT = HopFinding(PAYOUT, PRESENT, "Payout item {it.payout_id} covers the merchant's net total, {it.net}.")
PAYOUT_DIFFERS = HopFinding(
    PAYOUT,
    MISMATCHED,
    "The payout is {it.sent}, but the merchant's net total in the MIS for {it.mis_day} is {it.net}.",
    Cause.AMOUNT_MISMATCH,
)
PAYOUT_TO_COME = HopFinding(PAYOUT, PENDING, "The payout for the MIS for {it.mis_day} is yet to be sent.")
PAYOUT_MISSING = HopFinding(
    PAYOUT, ABSENT, "The merchant has no payout item for the approved MIS for {it.mis_day}.", Cause.PAYOUT_MISSING
)
NOTHING_TO_PAY = HopFinding(
    PAYOUT,
    PRESENT,
    "The merchant's net total in the MIS for {it.mis_day} is {it.net}, so no payout was due.",
    Cause.NOTHING_UNUSUAL,
)
PAYOUT_FAILED = HopFinding(PAYOUT, BLOCKED, "{it.failure}, and no later item made it good.", Cause.PAYOUT_FAILED)
PAYOUT_UNSENT = HopFinding(
    PAYOUT,
    BLOCKED,
    "Payout batch {it.batch_id} is still unsent, more than a day after the MIS was approved.",
    Cause.PAYOUT_FAILED,
    overdue=True,
)

CONFIRMED = HopFinding(BANK, PRESENT, "The bank confirmed payout batch {it.batch_id}{it.confirmation}.")
CONFIRMATION_TO_COME = HopFinding(
    BANK, PENDING, "The payout was sent at {it.transmitted}, and the bank has until {it.bank_due} to confirm it."
)
UNCONFIRMED = HopFinding(
    BANK,
    ABSENT,
    "The payout was sent at {it.transmitted} in batch {it.batch_id}; the bank's confirmation was due by {it.bank_due}.",
    Cause.PAYOUT_UNCONFIRMED,
)

NOWHERE = HopFinding(SWITCH, ABSENT, "The switch, the Cloud Layer, the dumps and the core have no such payment.")
PERHAPS_NOWHERE = HopFinding(SWITCH, UNRESOLVED, "No such payment was found, but not every table could be searched.")
UNRECORDED = HopFinding(SWITCH, UNRESOLVED, "No such payment was found, but the records do not go back to that day.")


def after(earlier: HopFinding, hop: Hop) -> HopFinding:
    """A hop with no row of its own shares the fate of the hop that it waits for."""
    if earlier.state is State.UNRESOLVED:
        return UNREADABLE[hop]
    if earlier.cause is Cause.NOTHING_UNUSUAL or earlier in NOT_NEEDED.values():
        return NOT_NEEDED[hop]
    return WAITING[hop] if earlier.state is State.PENDING else UNREACHED[hop]
