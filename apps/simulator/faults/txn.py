"""Single payments, with one break or none. Each has a merchant to itself, since one payout covers many payments."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from apps.simulator.faults.incident import Incident
from apps.simulator.faults.sla import SETTLED_AFTER_DAYS
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Disruption, Fate, Payment
from apps.simulator.traffic.sales import some_amount
from apps.simulator.traffic.timetable import DUE_HOURS
from apps.simulator.world.calendar import MINUTE

# The variety, its fate, the cause, and the hop that breaks.
BREAKS = (
    ("paid", Fate.SETTLES, "paid", ""),
    ("declined", Fate.DECLINED, "declined", "switch"),
    ("reversed", Fate.REVERSED, "reversed", "switch"),
    ("reversal_failed", Fate.REVERSAL_FAILS, "paid", ""),
    ("qr_stuck", Fate.STUCK, "qr_stuck", "switch"),
    ("not_in_dump", Fate.NOT_IN_DUMP, "not_in_dump", "dump"),
    ("not_synced", Fate.NOT_SYNCED, "not_synced", "core"),
    ("dump_differs", Fate.DUMP_DIFFERS, "amount_mismatch", "dump"),
    ("core_differs", Fate.CORE_DIFFERS, "amount_mismatch", "core"),
    ("mis_differs", Fate.MIS_DIFFERS, "amount_mismatch", "mis"),
    ("payout_differs", Fate.PAYOUT_DIFFERS, "amount_mismatch", "payout"),
    ("risk_hold", Fate.HELD, "risk_hold", "mis"),
    ("exception_open", Fate.EXCEPTION_OPEN, "recon_exception", "mis"),
    ("exception_resolved", Fate.EXCEPTION_RESOLVED, "paid", ""),
    ("not_in_mis", Fate.NOT_IN_MIS, "not_in_mis", "mis"),
    ("payout_missing", Fate.PAYOUT_MISSING, "payout_missing", "payout"),
    ("payout_failed", Fate.PAYOUT_FAILS, "payout_failed", "payout"),
    ("payout_repeated", Fate.PAYOUT_REPEATED, "paid", ""),
)
CARD_ONLY = {Fate.REVERSED, Fate.REVERSAL_FAILS, Fate.HELD}


def _payment(stage: Stage, day: int | None = None, fate: Fate = Fate.SETTLES) -> Payment:
    """In the morning, when no outage is planted."""
    day = stage.pick(stage.days(SETTLED_AFTER_DAYS)) if day is None else day
    terminal = stage.merchant(lambda shop: len(shop.terminals) <= 3 and not shop.hours).terminals[0]
    payment = Payment(
        terminal,
        stage.calendar.at(day, stage.random.uniform(8, 11)),
        some_amount(stage.random),
        fate=fate,
        is_scripted=True,
    )
    stage.script.payments.append(payment)
    return payment


def _incident(variety: str, payment: Payment, cause: str, hop: str = "") -> Incident:
    return Incident(f"txn/{variety}", "txn", (f"txn.{cause}",), {"hop": hop} if hop else {}, payment=payment)


def with_fate(stage: Stage, variety: str, fate: Fate, cause: str, hop: str) -> Iterator[Incident]:
    payment = _payment(stage, fate=fate)
    payment.is_qr = fate is Fate.STUCK or (fate not in CARD_ONLY and stage.random.random() < 0.25)
    if fate is Fate.DECLINED:
        payment.refusal = stage.world.qr_rules[0] if payment.is_qr else "51"
    if fate is Fate.HELD:
        payment.flagged_by = stage.random.choice(stage.world.risk_rules)
    yield _incident(variety, payment, cause, hop)


def hold_released(stage: Stage) -> Iterator[Incident]:
    payment = _payment(stage)
    payment.flagged_by = stage.random.choice(stage.world.risk_rules)
    yield _incident("hold_released", payment, "paid")


def retried(stage: Stage) -> Iterator[Incident]:
    payment = _payment(stage)
    payment.retry_of = replace(payment, at=payment.at - MINUTE, fate=Fate.DECLINED, refusal="55")
    stage.script.payments.append(payment.retry_of)
    yield replace(_incident("retried", payment, "paid"), form="txn.invoice")


def purged(stage: Stage) -> Iterator[Incident]:
    yield _incident("purged", _payment(stage, day=1), "paid")


def leading_zeros(stage: Stage) -> Iterator[Incident]:
    payment = _payment(stage)
    payment.rrn = f"{stage.random.randrange(10**8, 10**10):012}"
    yield replace(_incident("leading_zeros", payment, "paid"), form="txn.rrn")


def twins(stage: Stage) -> Iterator[Incident]:
    paid, missing = _payment(stage), _payment(stage, fate=Fate.NOT_IN_DUMP)
    paid.rrn = missing.rrn = f"90{stage.random.randrange(10**10):010}"
    yield Incident("txn/twins", "txn.rrn", needs_input=True, payment=paid)
    yield replace(_incident("twins+tid", missing, "not_in_dump", "dump"), form="txn.rrn_and_tid")


def not_found(stage: Stage) -> Iterator[Incident]:
    never_made = Payment(stage.world.terminals[0], 0, 0, rrn=f"98{stage.random.randrange(10**10):010}")
    yield replace(_incident("not_found", never_made, "not_found"), form="txn.rrn")


def not_due(stage: Stage) -> Iterator[Incident]:
    payment = _payment(stage)
    payment.at = stage.calendar.now - stage.random.randint(30, 90) * MINUTE
    yield _incident("not_due", payment, "not_due")


def unconfirmed(stage: Stage) -> Iterator[Incident]:
    day = stage.calendar.today - stage.random.randint(4, 6)
    stage.script.disruptions[day] = Disruption(is_never_confirmed=True)
    yield _incident("payout_unconfirmed", _payment(stage, day), "payout_unconfirmed", "bank")


def unapproved(stage: Stage) -> Iterator[Incident]:
    calendar = stage.calendar
    run_day = calendar.today - (calendar.now < calendar.at(calendar.today, DUE_HOURS["mis_approved"] + 0.5))
    stage.script.disruptions[run_day - 1] = Disruption(is_never_approved=True)
    yield Incident("sla/unapproved", "sla", ("sla.approval_late",), day=run_day, checkpoint="mis_approved")
    yield _incident("mis_not_approved", _payment(stage, run_day - 1), "mis_not_approved", "mis")


def amount_due(stage: Stage) -> Iterator[Incident]:
    payment = _payment(stage)
    yield Incident(
        "lookup/amount_due",
        "lookup.amount_due",
        mentions=lambda: (f"{payment.merchant_net_cents / 100:.2f}",),
        merchant=payment.terminal.merchant,
        day=stage.calendar.day_of(payment.at),
    )


FAULTS: tuple[Fault, ...] = (
    *(partial(with_fate, variety=variety, fate=fate, cause=cause, hop=hop) for variety, fate, cause, hop in BREAKS),
    hold_released,
    retried,
    purged,
    leading_zeros,
    twins,
    not_found,
    not_due,
    unconfirmed,
    unapproved,
    amount_due,
)
