"""What can be asked about risk rules, their hits and their changes."""

from dataclasses import replace

from apps.estate.facts.extracts import risk
from apps.queries import fields
from apps.queries.datasets import Aggregate, Dataset, Field, Join, Measure, Type, where

_RULE_ID = fields.key_field(
    "rule_id", "The rule's id.", "rule", "risk rule", "fraud rule", link="rule", shown_with="rule"
)
_NAME = Field("rule", Type.TEXT, "The rule's name.", label="rule name", told="of the rule {}")
_OF_RULE = (_RULE_ID, replace(_NAME, is_dimension=True, via=Join(risk.RULES, "rule_id")))

HITS = Dataset(
    name="risk_hits",
    noun=("risk hit", "risk hits"),
    meaning="Each time that a risk rule caught a payment.",
    words=(
        "hit",
        "risk alert",
        "fraud alert",
        "flagged",
        "(risk|fraud|) rule hit, (risk|fraud) (flag|hit|case), flag, fire, trigger, triggered, trip",
        "tripped, caught, catch, hold, on hold, held, risk hold",
    ),
    loose_words=("risk", "alert"),
    rows=risk.hits,
    kept_warm=True,
    time="at",
    length="age",
    shown=("hit_id", "at", "rule_id", "mid", "status", "amount"),
    fields=(
        fields.key_field("hit_id", "The hit's id."),
        fields.time_field("When the rule caught it."),
        Field(
            "status",
            Type.TEXT,
            "On hold, released, or confirmed as fraud.",
            ("decision, disposition, outcome",),
            values={
                "hold": (
                    "on hold",
                    "held",
                    "holds, waiting on hold",
                    "risk hold",
                    "undecided, not (yet|) (decided|reviewed), no decision, backlog, withheld",
                    "(awaiting|waiting for|waiting on|pending) (a|) decision",
                    "on risk hold, held (for|by) risk, (awaiting|pending|under|waiting for) review",
                    "(in|) (the|) (risk|review|hold|risk review|risk hold) queue, without a decision, open, "
                    "unresolved, pending, (put|placed) on hold",
                ),
                "released": ("cleared, release",),
                "confirmed": (
                    "fraud",
                    "confirmed fraud",
                    "confirmed as fraud, fraudulent, (real|actual) fraud, true positive",
                ),
            },
            is_dimension=True,
        ),
        *_OF_RULE,
        fields.MID,
        Field("amount", Type.MONEY, "The payment's amount.", ("value", "worth")),
        fields.CURRENCY,
        Field(
            "age",
            Type.NUMBER,
            "How long it has been held, or was.",
            ("old, aged, how (long|old|quickly), time to (decide|decision)",),
            unit="days",
        ),
        Field("decided_at", Type.TIME, "When it was released or confirmed.", ("decided",)),
        fields.key_field("core_id", "The payment's id in the core."),
        replace(fields.RRN, via=Join(risk.payments_hit, "core_id")),
        *fields.CARD,
    ),
    measures=(
        fields.total("total", "amount", "The amounts, once for each hit.", "money, losses", label="total amount"),
        Measure("false_positives", Aggregate.COUNT, "How many were released.", where=where(status="released")),
        Measure(
            "false_positive_rate",
            Aggregate.RATE,
            "The share of the decided hits that were released.",
            ("release rate",),
            where=where(status="released"),
            among=where(status=("released", "confirmed")),
        ),
        fields.MERCHANT_COUNT,
    ),
)

RULES = Dataset(
    name="risk_rules",
    is_minor=True,
    noun=("risk rule", "risk rules"),
    meaning="Each risk rule.",
    words=("rule", "fraud rule"),
    rows=risk.RULES,
    shown=("rule_id", "updated_at"),
    fields=(replace(_RULE_ID, told="numbered {}"), _NAME, Field("updated_at", Type.TIME, "When it last changed.")),
)

CHANGES = Dataset(
    name="rule_changes",
    is_minor=True,
    noun=("change to a risk rule", "changes to risk rules"),
    meaning="Each change to a risk rule.",
    words=(
        "change, changed, edit, modify, modified, modification, update, updated, tweak, adjust, touched",
        "retune, amend, amendment, alter, revise, lowered, change (history|log), changelog",
    ),
    loose_words=("risk", "threshold"),
    needs_words="rule",
    rows=risk.CHANGES,
    time="at",
    shown=("rule_id", "at", "changed_by", "change"),
    fields=(
        *_OF_RULE,
        fields.time_field("When it was made."),
        Field(
            "changed_by",
            Type.TEXT,
            "Who made it.",
            ("who, by (who|whom), user, actor",),
            is_dimension=True,
            is_quoted=True,
            told="made by {}",
            label="author",
        ),
        Field(
            "change",
            Type.TEXT,
            "The settings, before and after.",
            ("detail, (old and new|before and after) (value|threshold|)",),
        ),
    ),
)
