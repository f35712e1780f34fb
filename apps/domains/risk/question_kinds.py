"""How people ask about risk rules."""

from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of, window_of
from apps.investigations.scope.kinds import Found, Kind
from apps.queries.query import Query


def _hits(report: Report) -> Found:
    scope = report.scope.model_copy(update={"rule_id": report.culprit.get("rule_id", report.scope.rule_id)})
    return Found(Query(dataset="risk_hits", filters=filters_of(scope, "risk_hits"), window=window_of(scope)))


RISK_KIND = Kind(
    "risk",
    "Risk rule hits",
    "Why did risk rules fire so often for {subject}?",
    ("merchant", "fleet", "rule"),
    symptoms="""
        <rule>, (risk|fraud) (rule|hit|hold|alert|flag|engine|queue|check), false positive, on hold,
        payment (held|flagged),
        (rule|risk|fraud) (fire|trigger|trip|spike|flag|held|noisy|blow up|blew up|go off|went off|flood)
    """,
    nouns="fraud, fraudulent",
    hints="flagged, holds, held, hits",
    loose_nouns="risk, rule",
    datasets=("risk_hits", "rule_changes"),
    found=_hits,
)
