"""What was settled, and what was paid out."""

from dataclasses import replace
from typing import get_args

from apps.estate.facts.extracts import money, payments, settlement
from apps.estate.facts.money.payouts import PayoutState
from apps.queries import fields
from apps.queries.datasets import Aggregate, Dataset, Field, Measure, Type, where

_MIS_STATUS = Field(
    "mis_status",
    Type.TEXT,
    "Whether its MIS is approved.",
    values={
        "generated": (
            "unapproved",
            "(waiting|wait) (on|for)",
            "awaiting approval",
            "waiting for approval",
            "(waiting|awaiting|pending|stuck) (on|for|in|) (the|) (mis|) (approval|sign off)",
            "not (yet|) (approved|signed off)",
        ),
        "approved": ("signed off",),
    },
    needs_label=("generated",),
    is_dimension=True,
    label="MIS status",
)
_AMOUNTS = (
    Field("gross", Type.MONEY, "Before fees.", ("gross amount",), is_good=True),
    Field("mdr", Type.MONEY, "The merchant discount.", label="MDR", is_good=True),
    Field("vat", Type.MONEY, "The tax on the MDR.", label="VAT"),
    Field("net", Type.MONEY, "What the merchant is due.", ("net amount",), is_good=True),
    fields.CURRENCY,
)
_NET = fields.total(
    "net_total",
    "net",
    "What merchants are due.",
    "settled, settle, mis total, net (settlement|settled|amount|payable|amount payable)",
    "settlement (amount|value|total)",
)
_BATCH_ID = fields.key_field("batch_id", "The payout batch's id.", "payout batch")
_BATCH_STATUS = Field(
    "batch_status",
    Type.TEXT,
    "How far the batch has got.",
    values={
        "created": (),
        "transmitted": ("unconfirmed, pending", "(awaiting|waiting for) (bank|) confirmation"),
        "confirmed": (),
        "rejected": (),
    },
    needs_label=("created", "transmitted"),
    is_dimension=True,
)
_OF_BATCH = (
    fields.time_field("When the batch was sent to the bank, or made if it has not been."),
    Field("confirmed_at", Type.TIME, "When the bank confirmed the batch."),
    Field("confirmation_overdue", Type.FLAG, "Sent over a day ago, and not confirmed.", label="overdue at the bank"),
)

CORE = Dataset(
    name="core_transactions",
    is_minor=True,
    words=("unmatched, unreconciled, matched, reconciled, core (txn|payment)",),
    loose_words=("flag, flagged",),
    noun=("core transaction", "core transactions"),
    meaning="Each payment as the settlement core has it.",
    rows=payments.core_transactions,
    time="at",
    shown=("rrn", "at", "mid", "tid", "settlement_status", "risk_hold", "amount"),
    fields=(
        fields.RRN,
        fields.time_field("When it was made."),
        fields.word_field(
            "settlement_status",
            "How far it has got. Settled means in an MIS, and not yet paid.",
            unmatched=(
                "unreconciled",
                "not reconciled",
            ),
            matched=("reconciled",),
            settled=(),
            reversed=(),
        ),
        fields.word_field("channel", "Card or QR.", card=(), qr=()),
        Field("risk_hold", Type.FLAG, "The core holds it back for risk.", label="held for risk"),
        Field("amount", Type.MONEY, "Its amount.", ("value", "worth")),
        fields.CURRENCY,
        fields.MID,
        fields.TID,
        fields.SERIAL_OF_TID,
        fields.AUTH_CODE,
    ),
    measures=(fields.total("total", "amount", "Their amount.", label="total amount"), fields.MERCHANT_COUNT),
)

ITEMS = Dataset(
    name="settlement_items",
    noun=("settlement item", "settlement items"),
    meaning="Each payment in a day's settlement report (MIS), with its fees.",
    words=("mis (item|line), line item, item, line, settled (payment|transaction)",),
    loose_words=("mis", "mis approval", "settlement", "settlement report", "revenue", "income", "pay", "paid"),
    rows=settlement.items,
    kept_warm=True,
    time="settlement_date",
    shown=("rrn", "settlement_date", "mid", "gross", "mdr", "vat", "net"),
    fields=(
        fields.RRN,
        fields.SETTLEMENT_DATE,
        _MIS_STATUS,
        fields.MID,
        fields.TID,
        fields.SERIAL_OF_TID,
        fields.AUTH_CODE,
        *_AMOUNTS,
        Field("fee", Type.MONEY, "The MDR with its VAT."),
    ),
    measures=(
        _NET,
        fields.total("gross_total", "gross", "What was settled, before fees.", "before (fees|mdr|deductions)"),
        fields.total(
            "mdr_total",
            "mdr",
            "The MDR that was earned.",
            "commission",
            "fees, (mdr|msc|fees) (ex|excluding|before|without|net of) vat",
            "fee income",
            "(mdr|fee|commission) (fee|revenue|income|earnings), merchant (fee|discount), msc",
            label="MDR",
        ),
        fields.total("vat_total", "vat", "The VAT on the MDR.", "tax", "vat on (the|our|) (fees|mdr)", label="VAT"),
        fields.total("deductions", "fee", "The MDR with its VAT.", "fees (and|plus|including) vat"),
        fields.MERCHANT_COUNT,
    ),
)

STATEMENTS = Dataset(
    name="statements",
    is_minor=True,
    noun=("merchant's statement", "merchants' statements"),
    meaning="Each merchant's total in each MIS, beside what was paid for it.",
    words=("statement",),
    rows=money.statements,
    time="settlement_date",
    shown=("mid", "settlement_date", "state", "payments", "gross", "net", "paid"),
    fields=(
        fields.MID,
        fields.SETTLEMENT_DATE,
        Field(
            "state",
            Type.TEXT,
            "What became of it, as a trace would say.",
            values=dict.fromkeys(get_args(PayoutState), ())
            | {
                "missing": (
                    "missing (a|their|) payout, payout missing",
                    "(approved|) mis but (never|no|not) (got|received|had|) (a|) (payout|paid)",
                    "settled but never paid",
                )
            },
            is_dimension=True,
            label="payout",
        ),
        Field("payments", Type.WHOLE, "How many payments it holds."),
        *_AMOUNTS,
        Field("sent", Type.MONEY, "What is in payouts that have not failed."),
        Field("paid", Type.MONEY, "What the bank confirmed."),
        Field("unpaid", Type.MONEY, "Net less paid, due yet or not; below zero if overpaid.", ("difference",)),
        Field("owed", Type.MONEY, "The part of it that is overdue."),
        _BATCH_ID,
    ),
    measures=(
        _NET,
        fields.total("sent_total", "sent", "What is in payouts that have not failed.", label="payouts sent"),
        fields.total("paid_total", "paid", "What the bank confirmed.", label="payouts confirmed"),
        fields.total("unpaid_total", "unpaid", "Net less paid."),
        fields.MERCHANT_COUNT,
    ),
)

_CAUSES = {
    "txn.payout_failed": ("failed payout",),
    "txn.payout_missing": ("missing payout",),
    "txn.payout_unconfirmed": ("unconfirmed payout",),
    "txn.risk_hold": ("risk hold",),
    "txn.recon_exception": ("(recon|reconciliation|) exception",),
    "txn.mis_not_approved": ("unapproved mis",),
}
OWED = Dataset(
    name="owed",
    is_minor=True,
    noun=("overdue item", "overdue items"),
    meaning="Money that is overdue to merchants: a payment stuck before any MIS, or a net total that has not arrived.",
    words=(
        "owe",
        "owing, in debt",
        "money owed",
        "unpaid",
        "outstanding",
        "arrears",
        "owed, (money|funds|amount) (due|overdue), overdue (money|payout)",
        "(waiting|awaiting) (for|on|) (their|) (money|funds), (not|havent|hasnt) (yet|) been paid",
        "not yet paid, still (due|to pay|to be paid), yet to be paid, out of pocket",
    ),
    loose_words=("item, overdue, stuck, payout, balance, settlement",),
    rows=money.owed,
    length="age",
    time="settlement_date",
    kept_warm=True,
    shown=("mid", "settlement_date", "amount", "cause", "rrn", "since", "reason"),
    fields=(
        fields.MID,
        fields.SETTLEMENT_DATE,
        Field("amount", Type.MONEY, "A payout's is after fees, and a payment's before.", ("value", "worth")),
        fields.CURRENCY,
        Field(
            "cause",
            Type.TEXT,
            "Where its trail broke, as a txn.* cause.",
            ("reason",),
            _CAUSES,
            is_open=True,
            is_dimension=True,
        ),
        Field("kind", Type.TEXT, "A payment or a payout.", values={"payment": (), "payout": ()}, is_dimension=True),
        fields.RRN,
        fields.TID,
        Field("since", Type.TIME, "When it fell overdue.", label="start of the delay"),
        Field("age", Type.NUMBER, "How long it has been overdue.", ("old, how (long|old)",), unit="days"),
        Field("payments", Type.WHOLE, "How many payments it stands for."),
        Field("reason", Type.TEXT, "Its cause, in a sentence."),
        Field("doubt", Type.TEXT, "What the estate's rows leave open about it."),
    ),
    measures=(
        Measure(
            "total",
            Aggregate.SUM,
            "All that is overdue.",
            ("money", "owe", "owed", "owing", "outstanding", "arrears", "in debt"),
            "amount",
            label="money owed",
            parts=("in_payouts", "in_payments"),
        ),
        Measure(
            "in_payouts",
            Aggregate.SUM,
            "Of payouts.",
            (),
            "amount",
            where(kind="payout"),
            label="in payouts, after fees",
        ),
        Measure(
            "in_payments",
            Aggregate.SUM,
            "Of payments that are in no MIS.",
            field="amount",
            where=where(kind="payment"),
            label="in payments that reached no MIS, before fees",
        ),
        fields.MERCHANT_COUNT,
    ),
)

PAYOUTS = Dataset(
    name="payouts",
    noun=("payout", "payouts"),
    meaning="Each attempt to pay a merchant its net total in one MIS.",
    words=("payout item, bank transfer, transfer, disbursement, remittance",),
    loose_words=("bank", "settlement"),
    rows=settlement.payouts,
    kept_warm=True,
    time="at",
    shown=("mid", "at", "settlement_date", "batch_id", "status", "amount", "bank_reference", "failure_reason"),
    fields=(
        fields.MID,
        fields.word_field(
            "status",
            "Paid only once the bank has confirmed it. It has failed if it or its batch was refused.",
            paid=("confirmed", "successful", "successfully, completed, confirmed by the bank, (go|gone|went) through"),
            unconfirmed=(
                "stuck (in|as|) (pending|unconfirmed)",
                "pending, in (transit|flight), (not|hasnt|havent) (yet|) (been|) confirmed (by the bank|)",
                "(awaiting|waiting for|waiting on|without|no|pending) (bank|the bank|) confirmation",
                "(awaiting|waiting for|waiting on) (the|) bank (to confirm|)",
            ),
            unsent=(),
            failed=("rejected", "bounced", "returned", "failure, unsuccessful, stuck in failed"),
        ),
        Field("amount", Type.MONEY, "Its amount.", ("value", "worth")),
        fields.CURRENCY,
        fields.SETTLEMENT_DATE,
        _BATCH_ID,
        _BATCH_STATUS,
        *_OF_BATCH,
        Field(
            "bank_reference",
            Type.TEXT,
            "The bank's reference.",
            ("(bank|) transfer (reference|ref), bank ref, reference",),
        ),
        Field("failure_reason", Type.TEXT, "Why it failed.", ("reason",), is_quoted=True),
    ),
    measures=(
        Measure(
            "paid_out",
            Aggregate.SUM,
            "What the bank confirmed as paid.",
            ("pay out", "pay", "received", "(pay|paid) (out|),  disburse, transferred, remit, fund, funded, funding"),
            "amount",
            where(status="paid"),
            label="confirmed payouts",
        ),
        fields.total("total", "amount", "Their amount, whatever came of them.", "money", label="total amount"),
        Measure("failure_rate", Aggregate.RATE, "The share that failed.", where=where(status="failed")),
        fields.MERCHANT_COUNT,
    ),
)

BATCHES = Dataset(
    name="payout_batches",
    is_minor=True,
    noun=("payout batch", "payout batches"),
    meaning="Each batch of payouts for the bank.",
    words=("batch",),
    loose_words=("bank, transmitted",),
    rows=settlement.BATCHES,
    time="at",
    shown=("batch_id", "at", "batch_status", "confirmed_at"),
    fields=(replace(_BATCH_ID, told="numbered {}"), replace(_BATCH_STATUS, words=("status",)), *_OF_BATCH),
)

REPORTS = Dataset(
    name="settlement_reports",
    is_minor=True,
    noun=("settlement report", "settlement reports"),
    meaning="Each day's MIS.",
    words=(
        "mis",
        "mis (report|file)",
    ),
    rows=settlement.reports,
    time="settlement_date",
    shown=("settlement_date", "mis_status", "generated_at", "approved_at"),
    fields=(
        fields.SETTLEMENT_DATE,
        _MIS_STATUS,
        Field("generated_at", Type.TIME, "When it was generated.", ("generated",)),
        Field("approved_at", Type.TIME, "When it was approved.", ("approved",)),
    ),
)
