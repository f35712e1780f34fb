"""Every attempt to pay, by card or QR, with what the switch or the Cloud Layer says came of it.

The tracer's rules are put here to whole columns at once. A test holds the two together on random estates.
"""

# ruff: noqa: S608

from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

from apps.core import clock
from apps.estate.columns import is_named
from apps.estate.dialect.currency import letters_of, settlement_currency
from apps.estate.facts.extracts.shapes import Builder, Converted, Copied, Span, in_settlement_currency, same
from apps.estate.facts.payments.attempts import NO_REPLY, SYSTEM_ERRORS, records_begin, stuck_before
from apps.estate.facts.tracing.keys import canonical
from apps.estate.facts.tracing.kinds import CARD_IS_GOOD, COMPLETED, SALE_TYPES, Kind
from apps.estate.facts.tracing.payments import ONE_VISIT
from apps.estate.facts.tracing.rows import CARD
from apps.estate.models import ApprovedPayment, CoreTransaction, FailedPayment, QrPayment, Reversal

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
    return _scheme_of((card or "").strip()[:4])


@lru_cache(maxsize=10_000)
def _scheme_of(start: str) -> str | None:
    if not _digits(start, 4):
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


def _auth_key(code: str | None) -> str | None:
    return None if code is None else canonical(code)


_KEYS: dict[str, str | Converted] = {"tid": "s_tid", "mid": "s_mid", "amount": "total_amount", "at": "created_at"}
_OF_BOTH = {"rrn": "reference_no", "stan": "s_tid_stan", "response_code": "response_code", **of_card("masked_card_no")}
_TYPE_AND_TIP: dict[str, str | Converted] = {"payment_type": "payment_type", "tip": "tip_amount"}
_OF_CARD = _OF_BOTH | _TYPE_AND_TIP | {"auth_code": "approval_code", "invoice": "s_tid_invoice_no"}
_OF_CARD["currency"] = Converted("currency_code", _currency)
_OF_CARD["auth_key"] = Converted("approval_code", _auth_key)
_OF_TMS = _TYPE_AND_TIP | {"rrn": "rrn", "auth_code": "auth_number", "invoice": "invoice_number"}

_APPROVED = Copied("approved_payments", ApprovedPayment, _KEYS | same("id"), _OF_CARD, time="created_at")
_FAILED = Copied("failed_payments", FailedPayment, _KEYS | same("id"), _OF_CARD, time="created_at")
_REVERSALS = Copied("reversals", Reversal, _KEYS | same("status"), _OF_BOTH, time="created_at")
_PERHAPS_REVERSED = replace(_APPROVED, narrowed_by=("rrn", _REVERSALS))
_QR = Copied(
    "qr_payments",
    QrPayment,
    same("id", "tid", "amount", "status") | {"mid": "merchant_mid", "at": "inserted_at"},
    _OF_TMS | same("decline_rule") | {"auth_key": Converted("auth_number", _auth_key)},
    time="inserted_at",
)
ATTEMPTS = {"card": (_APPROVED, _FAILED), "qr": (_QR,)}  # by channel
CORE = Copied(
    "core_transactions",
    CoreTransaction,
    same("id", "tid", "amount", "source_type", "settlement_status") | {"mid": "merchant_mid", "at": "transaction_at"},
    _OF_TMS | same("stan", "risk_hold"),
    time="transaction_at",
)


_IS_SALE = f"""(amount > 0 AND coalesce(payment_type, '{Kind.SALE}') IN {SALE_TYPES}
    AND response_code IS DISTINCT FROM '{CARD_IS_GOOD}')"""
_ATTEMPT = 'tid, rrn, stan, amount, "at"'


def _approvals(sql: Builder, span: Span, approved: Copied = _APPROVED) -> str:
    """The switch keeps approved payments only so long. Before its records begin, the core has them."""
    rows, begin = f"SELECT *, FALSE AS is_marked FROM {sql.table(approved, span)}", records_begin("card")
    if begin and span.start and span.start >= begin:
        return f"({rows})"
    end = min(filter(None, (begin, span.end)), default=clock.now())
    return f"""({rows} UNION ALL BY NAME
        SELECT * EXCLUDE (source_type, settlement_status, risk_hold) REPLACE (-1 - id AS id),
            settlement_status = 'reversed' AS is_marked
        FROM {sql.table(CORE, Span(span.start, end))} WHERE source_type = '{CARD}' AND "at" < {sql.bind(end)})"""


def _undoings(sql: Builder, span: Span) -> str:
    """Each reversal or void, beside the approval that it is for.

    A reversal is for the attempt with its STAN, which may have failed, or else for the last sale before it.
    """
    made_at, undone_at, now = sql.local('made."at"'), sql.local('undoing."at"'), sql.bind(clock.now())
    is_near = f"""(abs(epoch(undoing."at" - made."at")) <= {ONE_VISIT.total_seconds()}
        OR CAST({made_at} AS DATE) = CAST({undone_at} AS DATE))"""
    follows = f"""made."at" <= undoing."at" AND ({is_near} OR made.amount = undoing.amount)"""
    failed = sql.table(_FAILED, Span(span.start and span.start - ONE_VISIT, span.end))
    rows = f"""
        SELECT DISTINCT made.id, undoing.stan AS own_stan, undoing.amount AS part, status = '{COMPLETED}' AS is_done
        FROM {sql.table(_REVERSALS, Span(span.start))} undoing JOIN (
            SELECT id, {_ATTEMPT}, {_IS_SALE} AS is_sale, TRUE AS is_approved
            FROM {_approvals(sql, span, _PERHAPS_REVERSED)}
            UNION ALL SELECT NULL, {_ATTEMPT}, {_IS_SALE}, FALSE FROM {failed}
        ) made USING (tid, rrn)
        WHERE undoing."at" <= {now} AND ({follows} OR made.stan = undoing.stan AND {is_near}
            OR made.stan IS NOT DISTINCT FROM undoing.stan AND made."at" <= undoing."at")
        QUALIFY is_approved AND 1 = rank() OVER (
            PARTITION BY tid, rrn, undoing.stan, undoing.amount, undoing."at"
            ORDER BY coalesce(2 * CAST(made.stan = undoing.stan AS INT), 1) DESC,
                is_sale DESC, made."at" DESC, is_approved DESC
        )"""
    if not is_named(ApprovedPayment, "payment_type"):
        return rows
    return f"""{rows} UNION ALL
        SELECT made.id, NULL, 0, TRUE
        FROM {sql.table(_APPROVED, Span(span.start, span.end and span.end + NEAR))} undoing
        JOIN {_approvals(sql, span)} made USING (tid, rrn)
        WHERE undoing.payment_type = '{Kind.VOID}' AND made.payment_type IS DISTINCT FROM '{Kind.VOID}'
            AND undoing."at" <= {now} AND {follows}"""


def _approved(sql: Builder, span: Span) -> str:
    """Only a completed reversal undoes anything, and it may undo a part. One with no amount undoes all."""
    return f"""
        SELECT paid.* EXCLUDE is_marked, 'card' AS channel,
            CASE WHEN undone.id IS NULL THEN if(is_marked, paid.amount, NULL)
                WHEN is_whole OR parts >= abs(paid.amount) THEN paid.amount ELSE parts END AS reversed_amount,
            if(reversed_amount = paid.amount, 'reversed', 'approved') AS outcome
        FROM {_approvals(sql, span)} paid LEFT JOIN (
            SELECT id, bool_or(is_done AND part = 0) AS is_whole,
                CAST(sum(abs(part)) FILTER (is_done) AS DECIMAL(18, 3)) AS parts
            FROM ({_undoings(sql, span)}) GROUP BY ALL
        ) undone ON undone.id = paid.id"""


def _failed(sql: Builder, span: Span) -> str:
    return f"""
        SELECT * REPLACE (coalesce(nullif(response_code, ''), '{NO_REPLY}') AS response_code),
            'card' AS channel, if(response_code = '{CARD_IS_GOOD}', 'approved', 'declined') AS outcome
        FROM {sql.table(_FAILED, span)}"""


def _qr(sql: Builder, span: Span) -> str:
    return f"""
        SELECT * EXCLUDE status, 'qr' AS channel, CASE
            WHEN status = 'success' THEN 'approved'
            WHEN status = 'pending' AND "at" <= {sql.bind(stuck_before())} THEN 'stuck'
            ELSE status END AS outcome
        FROM {sql.table(_QR, span)}"""


def attempts(sql: Builder, span: Span) -> str:
    parts = [_approved(sql, span), _failed(sql, span), _qr(sql, span)]
    return f"""
        SELECT * REPLACE (coalesce(currency, {sql.bind(settlement_currency())}) AS currency),
            outcome = 'approved' AND {_IS_SALE} AS sale,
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
