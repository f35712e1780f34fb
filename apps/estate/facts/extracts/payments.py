"""Every attempt to pay, by card or QR, with what came of it."""

# ruff: noqa: S608

from datetime import timedelta

from apps.core import clock
from apps.estate.columns import is_named
from apps.estate.dialect.currency import letters_of, settlement_currency
from apps.estate.facts.extracts.shapes import Builder, Converted, Copied, Span, in_settlement_currency, same
from apps.estate.facts.payments.attempts import NO_REPLY, SYSTEM_ERRORS, WALLET_IS_POLLED_FOR, records_begin
from apps.estate.facts.tracing.kinds import CARD_IS_GOOD, COMPLETED, KINDS, Kind
from apps.estate.facts.tracing.rows import CARD
from apps.estate.models import ApprovedPayment, CoreTransaction, FailedPayment, QrPayment, Reversal

SALES = tuple(word for word, kind in KINDS.items() if kind is Kind.SALE)  # and any that has no type
NEAR = timedelta(days=1)
# By the first digits of the card number: from, to, and whose they are.
SCHEMES = (
    ("4", "4", "visa"),
    ("51", "55", "mastercard"),
    ("2221", "2720", "mastercard"),
    ("34", "34", "amex"),
    ("37", "37", "amex"),
    ("3528", "3589", "jcb"),
    ("300", "305", "diners"),
    ("36", "36", "diners"),
    ("38", "39", "diners"),
    ("6011", "6011", "discover"),
    ("644", "659", "discover"),
    ("62", "62", "unionpay"),
)


def _digits(text: str, length: int) -> str | None:
    return text if len(text) == length and text.isascii() and text.isdigit() else None


def _scheme(card: str | None) -> str | None:
    if not (start := _digits((card or "").strip()[:4], 4)):
        return None
    return next((name for low, high, name in SCHEMES if low <= start[: len(low)] <= high), "other")


def of_card(field: str) -> dict[str, str | Converted]:
    """All that is ever taken from a card number, masked or not."""
    return {
        "scheme": Converted(field, _scheme),
        "bin": Converted(field, lambda card: _digits((card or "").strip()[:6], 6)),
        "last_four": Converted(field, lambda card: _digits((card or "").strip()[-4:], 4)),
    }


def _currency(code: str | None) -> str | None:
    """A code that ISO 4217 lacks stays as it is, so that its amounts are added to no others."""
    return letters_of(code) or code.strip() if code and code.strip() else None


_KEYS: dict[str, str | Converted] = {"tid": "s_tid", "mid": "s_mid", "amount": "total_amount", "at": "created_at"}
_OF_BOTH = {"rrn": "reference_no", "stan": "s_tid_stan", "response_code": "response_code", **of_card("masked_card_no")}
_TYPE_AND_TIP: dict[str, str | Converted] = {"payment_type": "payment_type", "tip": "tip_amount"}
_OF_CARD = _OF_BOTH | _TYPE_AND_TIP | {"auth_code": "approval_code", "invoice": "s_tid_invoice_no"}
_OF_CARD["currency"] = Converted("currency_code", _currency)
_OF_TMS = _TYPE_AND_TIP | {"rrn": "rrn", "auth_code": "auth_number", "invoice": "invoice_number"}

_APPROVED = Copied("approved_payments", ApprovedPayment, _KEYS, _OF_CARD, time="created_at")
_FAILED = Copied("failed_payments", FailedPayment, _KEYS, _OF_CARD, time="created_at")
_REVERSALS = Copied("reversals", Reversal, _KEYS | same("status"), _OF_BOTH, time="created_at")
_QR = Copied(
    "qr_payments",
    QrPayment,
    same("tid", "amount", "status") | {"mid": "merchant_mid", "at": "inserted_at"},
    _OF_TMS | same("decline_rule"),
    time="inserted_at",
)
CORE = Copied(
    "core_transactions",
    CoreTransaction,
    same("id", "tid", "amount", "source_type", "settlement_status") | {"mid": "merchant_mid", "at": "transaction_at"},
    _OF_TMS | same("stan", "risk_hold"),
    time="transaction_at",
)


def _approved(sql: Builder, span: Span) -> str:
    """A completed reversal undoes the payment of its terminal and RRN that it follows closely, or has the amount of.

    It may undo only a part. A repeat of one reversal counts once. A void undoes all.
    """
    undoing = f"SELECT * FROM {sql.table(_REVERSALS, Span(span.start))} WHERE status = '{COMPLETED}'"
    if is_named(ApprovedPayment, "payment_type"):
        soon = Span(span.start, span.end and span.end + NEAR)
        undoing += f"""
            UNION ALL BY NAME SELECT tid, rrn, "at", 0 AS amount
            FROM {sql.table(_APPROVED, soon)} WHERE payment_type = '{Kind.VOID}'"""
    return f"""
        SELECT paid.*, 'card' AS channel,
            CASE WHEN last_at >= paid."at" AND (first_at < paid."at" + {sql.bind(NEAR)} OR undone = amount)
                AND payment_type IS DISTINCT FROM '{Kind.VOID}'
                THEN if(is_whole OR undone >= abs(amount), amount, undone) END AS reversed_amount,
            if(reversed_amount = amount, 'reversed', 'approved') AS outcome
        FROM {sql.table(_APPROVED, span)} paid LEFT JOIN (
            SELECT tid, rrn, min(first_at) AS first_at, max(last_at) AS last_at, bool_or(amount = 0) AS is_whole,
                CAST(sum(abs(amount)) AS DECIMAL(18, 3)) AS undone
            FROM (
                SELECT tid, rrn, stan, amount, min("at") AS first_at, max("at") AS last_at
                FROM ({undoing}) WHERE "at" <= {sql.bind(clock.now())} GROUP BY ALL
            ) GROUP BY ALL
        ) USING (tid, rrn)"""


def _failed(sql: Builder, span: Span) -> str:
    return f"""
        SELECT * REPLACE (coalesce(nullif(response_code, ''), '{NO_REPLY}') AS response_code),
            'card' AS channel, if(response_code = '{CARD_IS_GOOD}', 'approved', 'declined') AS outcome
        FROM {sql.table(_FAILED, span)}"""


def _qr(sql: Builder, span: Span) -> str:
    return f"""
        SELECT * EXCLUDE status, 'qr' AS channel, CASE
            WHEN status = 'success' THEN 'approved'
            WHEN status = 'pending' AND "at" <= {sql.bind(clock.now() - WALLET_IS_POLLED_FOR)} THEN 'stuck'
            ELSE status END AS outcome
        FROM {sql.table(_QR, span)}"""


def _purged(sql: Builder, span: Span) -> list[str]:
    """The switch keeps approved payments only so long. Before its records begin, the core has them."""
    begin = records_begin("card")
    if begin and span.start and span.start >= begin:
        return []
    end = min(filter(None, (begin, span.end)), default=clock.now())
    return [
        f"""
        SELECT * EXCLUDE (id, source_type, settlement_status, risk_hold), 'card' AS channel,
            if(settlement_status = 'reversed', 'reversed', 'approved') AS outcome
        FROM {sql.table(CORE, Span(span.start, end))} WHERE source_type = '{CARD}' AND "at" < {sql.bind(end)}"""
    ]


def attempts(sql: Builder, span: Span) -> str:
    parts = [_approved(sql, span), _failed(sql, span), _qr(sql, span), *_purged(sql, span)]
    return f"""
        SELECT * REPLACE (coalesce(currency, {sql.bind(settlement_currency())}) AS currency),
            outcome = 'approved' AND amount > 0 AND coalesce(payment_type, 'sale') IN {SALES}
                AND response_code IS DISTINCT FROM '{CARD_IS_GOOD}' AS sale,
            if(reversed_amount IS NULL, amount, amount - reversed_amount) AS kept_amount,
            outcome = 'declined' AND coalesce(response_code IN {tuple(sorted(SYSTEM_ERRORS))}, FALSE) AS system_error
        FROM ({" UNION ALL BY NAME ".join(parts)})"""


def reversals(sql: Builder, span: Span) -> str:
    return (
        f"SELECT * REPLACE (lower(status) AS status), {in_settlement_currency(sql)} FROM {sql.table(_REVERSALS, span)}"
    )


def core_transactions(sql: Builder, span: Span) -> str:
    channel = f"if(source_type = '{CARD}', 'card', source_type) AS channel"
    return f"SELECT *, {channel}, {in_settlement_currency(sql)} FROM {sql.table(CORE, span)}"
