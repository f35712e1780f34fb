"""What can be asked about payments and their reversals."""

from dataclasses import replace

from apps.estate.facts.extracts import payments, terminals
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Aggregate, Dataset, Field, Join, Measure, Type, where
from apps.queries.query import Filter, Op

_AT = Field("at", Type.TIME, "When it was made.", ("date", "when"), label="time")
_AMOUNT = Field("amount", Type.MONEY, "Its amount, in its own currency.", ("ticket, ticket (size|value)",))
_STAN = Field("stan", Type.TEXT, "The system trace audit number.", ("trace number",), label="STAN")
_SALE, _DECIDED = where(sale=True), where(outcome=("approved", "reversed", "declined", "stuck"))
_RESPONSE_CODE = Field(
    "response_code",
    Type.TEXT,
    "The ISO 8583 response code of a card payment; `none` if no reply came.",
    ("code, reason, (error|reason|iso) code, rc, response, cause",),
    values={
        "00": (),
        "05": ("do not honour", "do not honor"),
        "14": ("invalid card",),
        "41": ("lost card",),
        "43": ("stolen card",),
        "51": (
            "insufficient funds",
            "not sufficient funds",
            "nsf",
            "insufficient (balance|), lack of funds, no funds, not enough (funds|money)",
        ),
        "54": ("expired card",),
        "55": ("wrong pin", "incorrect pin"),
        "57": ("not permitted",),
        "59": ("suspected fraud",),
        "61": ("limit exceeded",),
        "68": ("late response",),
        "91": (
            "issuer unavailable",
            "issuer down",
            "issuer inoperative",
            "issuer (was|being|is) (unavailable|down|inoperative), issuer (outage|timeout)",
            "issuer or switch (unavailable|inoperative)",
        ),
        "96": ("system malfunction",),
        "none": ("no reply", "no response"),
    },
    is_open=True,
    needs_label=("none",),
    is_dimension=True,
)


PAYMENTS = Dataset(
    name="payments",
    noun=("payment", "payments"),
    meaning="Each attempt to pay by card or QR. Approved card payments that the switch has purged come from the core.",
    words=(
        "transaction, txn, card, qr, purchase, trade, trading, transact, activity, traffic, authorisation",
        "authorization, auths",
    ),
    opposite_words=("inactive, dormant, idle",),
    rows=payments.attempts,
    kept_warm=True,
    time="at",
    conditions={"attempt, attempted": Filter(field="outcome", op=Op.NOT_EMPTY)},
    assumed=where(outcome="approved"),
    assumed_unless=("sale", "reversed_amount", "response_code", "system_error", "decline_rule", "payment_type"),
    shown=("rrn", "at", "mid", "tid", "channel", "outcome", "amount", "response_code"),
    fields=(
        fields.RRN,
        _AT,
        Field(
            "outcome",
            Type.TEXT,
            "What came of it. A QR payment is pending for two minutes, and then stuck.",
            ("status", "result"),
            values={
                "approved": (
                    "successful",
                    "succeeded",
                    "accepted",
                    "authorised",
                    "authorized",
                    "taken",
                    "successfully, approval, (go|went|gone) through, completed",
                ),
                "declined": (
                    "failed",
                    "refused",
                    "rejected",
                    "unsuccessful",
                    "decline, failure, denied, turned down, rejection, refusal",
                ),
                "reversed": ("undone",),
                "stuck": ("hanging", "hung", "pending, stuck (in|at|on|as|) pending"),
                "pending": ("in progress",),
            },
            is_dimension=True,
            told=ADJECTIVE,
        ),
        Field(
            "channel",
            Type.TEXT,
            "Card, through the switch, or QR, through the Cloud Layer.",
            ("payment method", "method", "payment (channel|type), tender"),
            values={"card": (), "qr": ("wallet", "qr code", "qrs")},
            is_dimension=True,
            told=ADJECTIVE,
        ),
        _AMOUNT,
        fields.CURRENCY,
        fields.MID,
        fields.TID,
        fields.SERIAL_OF_TID,
        fields.area_field("Its terminal's area, or else its merchant's.", Join(terminals.tid_areas, "tid")),
        Field("reversed_amount", Type.MONEY, "What completed reversals undid of a card payment."),
        Field("kept_amount", Type.MONEY, "Its amount, less what was reversed."),
        Field("sale", Type.FLAG, "Approved, not reversed, and no refund, void or check.", label="a sale"),
        _RESPONSE_CODE,
        Field(
            "system_error",
            Type.FLAG,
            "Declined by a broken or silent system, and not refused.",
            ("timeout", "timed out", "technical decline", "time out"),
            label="a system error",
        ),
        Field("decline_rule", Type.TEXT, "The rule that declined a QR payment.", is_dimension=True, is_quoted=True),
        Field(
            "payment_type",
            Type.TEXT,
            "Its type, where the estate records one.",
            ("transaction type",),
            values={
                "sale": (),
                "refund": ("refunded",),
                "void": ("voided",),
                "preauth": ("pre-auth", "preauthorisation"),
                "completion": (),
                "cash": ("cash advance",),
                "verification": (),
            },
            needs_label=("sale", "verification", "completion"),
            is_dimension=True,
        ),
        Field("tip", Type.MONEY, "The tip within it, where the estate records one.", ("gratuity",)),
        *fields.CARD,
        fields.AUTH_CODE,
        _STAN,
        Field("invoice", Type.TEXT, "The terminal's invoice number.", ("invoice number", "receipt number")),
    ),
    measures=(
        Measure(
            "sales",
            Aggregate.SUM,
            "The amount of the sales.",
            (
                "sales (volume|value|amount|revenue|figures), turnover, takings, sell, sold, seller, revenue",
                "gmv, tpv, how much (business|trade), earner, (payment|transaction|processing|processed) volume, "
                "gross sales, spend, spent, take, throughput, acquire",
                "took, taken, taking, process, processed, turn over, turned over, (ring|rang) up",
                "(bring|brought) in, do in sales",
            ),
            "kept_amount",
            _SALE,
            is_good=True,
        ),
        Measure("sale_count", Aggregate.COUNT, "How many sales.", ("sales count",), where=_SALE),
        Measure(
            "average_ticket",
            Aggregate.AVG,
            "The mean sale.",
            (
                "atv",
                "basket",
                "(average|avg|mean) (ticket|basket) (size|value|amount|), "
                "(average|avg|mean) sale (size|value|amount), basket size",
            ),
            "kept_amount",
            _SALE,
        ),
        Measure("declines", Aggregate.COUNT, "How many were declined.", where=where(outcome="declined")),
        Measure(
            "approval_rate",
            Aggregate.RATE,
            "The share that was approved, though later reversed, of all that are not pending.",
            (
                "success rate",
                "acceptance rate",
                "authorisation rate",
                "auth rate",
                "authorization rate, approval (ratio|percentage)",
            ),
            where=where(outcome=("approved", "reversed")),
            is_good=True,
            among=_DECIDED,
        ),
        Measure(
            "decline_rate",
            Aggregate.RATE,
            "The share that was declined, of all that are not pending.",
            (
                "failure rate",
                "(decline|rejection) (ratio|percentage), rejection rate",
            ),
            where=where(outcome="declined"),
            among=_DECIDED,
        ),
        Measure(
            "refunds",
            Aggregate.SUM,
            "The amount of the approved refunds.",
            field="amount",
            where=where(outcome="approved", payment_type="refund"),
        ),
        Measure("tips", Aggregate.SUM, "The tips within the sales.", field="tip", where=_SALE),
        fields.MERCHANT_COUNT,
        replace(fields.TERMINAL_COUNT, field="tid"),
    ),
)

REVERSALS = Dataset(
    name="reversals",
    is_minor=True,
    noun=("reversal", "reversals"),
    meaning="Each reversal at the switch. Only a completed one undoes its payment.",
    loose_words=("card, payment, transaction",),
    rows=payments.reversals,
    time="at",
    shown=("rrn", "at", "mid", "tid", "status", "amount"),
    fields=(
        fields.RRN,
        _AT,
        Field(
            "status",
            Type.TEXT,
            "How it ended.",
            values={
                "completed": ("successful",),
                "failed": (),
                "manual_review": (
                    "under review",
                    "review",
                ),
            },
            is_dimension=True,
            told=ADJECTIVE,
        ),
        _AMOUNT,
        fields.CURRENCY,
        fields.MID,
        fields.TID,
        fields.SERIAL_OF_TID,
        _RESPONSE_CODE,
        _STAN,
        *fields.CARD,
    ),
    measures=(Measure("total", Aggregate.SUM, "Their amount.", field="amount"), fields.MERCHANT_COUNT),
)
