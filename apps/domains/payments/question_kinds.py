"""How people ask about payments."""

import re

from apps.domains.fleet.question_kinds import CANNOT_TRADE
from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of, values_in, window_of
from apps.investigations.scope.kinds import PLACES, Found, Kind
from apps.queries.query import Filter, Query


def _payment(report: Report) -> Found:
    named = values_in(report, "trace_transaction", "rrn", "mid", "tid", "settlement_date")
    if batch := re.search(r"\bbatch (\d+)", " ".join(str(entry.result.get("hops")) for entry in report.evidence)):
        named["batch_id"] = batch[1]
    if "rrn" not in named:
        return Found(named=named)
    this = [Filter(field=name, values=[named[name]]) for name in ("rrn", "tid") if name in named]
    alike = Query(dataset="owed", filters=[Filter(field="cause", values=[report.cause or ""])])
    is_owed = report.cause not in ("txn.paid", "txn.not_due", "txn.declined", "txn.reversed", "txn.qr_stuck")
    return Found(Query(dataset="payments", filters=this), alike if is_owed else None, named)


def _failed(report: Report) -> Found:
    failed = Filter(field="outcome", values=["stuck" if "stuck" in (report.cause or "") else "declined"])
    filters = [*filters_of(report.scope, "payments"), failed]
    return Found(Query(dataset="payments", filters=filters, window=window_of(report.scope)))


TXN_KIND = Kind(
    "txn",
    "One payment",
    "What happened to the payment {subject}?",
    ("terminal", "merchant"),
    facts="trace",
    hints="(this|that|one|customer) (payment|transaction|txn|sale), rrn, auth code, stan, invoice",
    found=_payment,
)
PAYMENTS_KIND = Kind(
    "payments",
    "Declined or stuck payments",
    "Why are payments failing for {subject}?",
    PLACES,
    symptoms="""
        decline, <response_code>, (approval|success|auth|authorisation|authorization) rate, do not (honor|honour),
        issuer (unavailable|down|inoperative), reversals, (qr|payment|card|issuer|switch) outage, qr down
    """,
    nouns=(
        "payment, transaction, txn, sales, card, qr, auths, authorisation, authorization, approvals, purchase, wallet"
    ),
    hints=(
        f"time out, timeout, response code, {CANNOT_TRADE}, (customer|shopper|people|nobody|one) (<not>|could|can) pay"
    ),
    details={"channel": {"qr": "qr, wallet", "card": "card"}},
    datasets=("payments", "reversals"),
    found=_failed,
)
