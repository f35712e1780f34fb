"""Stored reports for the tests of whatever shows them."""

from django_q.models import OrmQ

from apps.core import jobs
from apps.investigations import service
from apps.investigations.jobs import store_body
from apps.investigations.report import Report
from tests.support.estates import NOW


def full_report(text="{}", **changes):
    """Every part filled in, each with `text` formatted with the part's name."""

    def claim(name, **more):
        return {"text": text.format(name), "evidence_ids": ["E1"]} | more

    entry = {"id": "E1", "tool": "a_tool", "params": {"area": text.format("param")}, "row_count": 1, "at": NOW}
    parts = {
        "ref": "INV-1",
        "question": text.format("question"),
        "status": "complete",
        "as_of": NOW,
        "headline": text.format("headline"),
        "cause": "offline.network",
        "culprit": {"area": text.format("culprit")},
        "confidence": "low",
        "finding": [claim("finding"), {"text": text.format("hunch"), "evidence_ids": []}],
        "hypotheses": [
            {"statement": text.format(verdict), "cause": "c", "verdict": verdict, "reason": text.format("reason")}
            | {"evidence_ids": ["E1"]}
            for verdict in ("refuted", "supported")
        ],
        "timeline": [claim("event", at=NOW)],
        "money_at_stake": claim("money", amount="1234.5"),
        "recovery": claim("recovery"),
        "context": [claim("context")],
        "affected": {"count": 1, "evidence_id": "E1", "field": "rows"},
        "merchant_message": text.format("message"),
        "would_confirm": [text.format("confirmation")],
        "suggested_actions": [{"description": text.format("action"), "risk_tier": "T3"}],
        "limitations": [text.format("limitation")],
        "evidence": [
            entry | {"summary": text.format("summary"), "result": {"rows": [{"remark": text.format("cell")}]}}
        ],
    }
    return Report.model_validate(parts | changes)


SHOWN_PARTS = [
    *("question", "headline", "culprit", "finding", "hunch", "refuted", "supported", "reason", "event", "money"),
    *("recovery", "context", "message", "confirmation", "action", "limitation", "summary"),
]


def stored(report, user=None):
    investigation = service.open_investigation(report.question, user, as_of=report.as_of)
    for number, entry in enumerate(report.evidence, 1):
        investigation.ledger.create(number=number, entry=entry.model_dump(mode="json"))
    store_body(investigation, report)
    investigation.refresh_from_db()
    return investigation


def work_off_queue():
    """Do as a worker would with each message in django-q's queue."""
    while message := OrmQ.objects.order_by("pk").first():
        arguments = message.task["args"]
        message.delete()
        jobs.work(*arguments)
