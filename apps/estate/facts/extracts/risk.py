"""Risk rules, their hits and their changes."""

# ruff: noqa: S608

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from apps.core import clock
from apps.estate.facts.extracts.payments import CORE, of_card
from apps.estate.facts.extracts.shapes import (
    Builder,
    Computed,
    Copied,
    Span,
    in_settlement_currency,
    lacking,
    read,
    same,
)
from apps.estate.facts.risk import HOLD
from apps.estate.models import RiskAuditLog, RiskHit, RiskRule

RULES = Copied("risk_rules", RiskRule, {"rule_id": "id", "rule": "name"}, same("updated_at"))
_HITS = Copied(
    "risk_hits",
    RiskHit,
    same("rule_id", "status") | {"hit_id": "id", "mid": "merchant_mid", "at": "hit_at"},
    same("amount", "decided_at") | {"core_id": "core_transaction_id"} | of_card("card_no"),
    time="hit_at",
)


def hits(sql: Builder, span: Span) -> str:
    return f"""
        SELECT * REPLACE (lower(status) AS status), {in_settlement_currency(sql)},
            epoch(if(status = '{HOLD}', {sql.bind(clock.now())}, decided_at) - "at") / 86400 AS age
        FROM {sql.table(_HITS, span)}"""


def payments_hit(sql: Builder, _: Span) -> str:
    return f"SELECT id AS core_id, rrn FROM {sql.table(CORE)}"


class Change(NamedTuple):
    rule_id: int
    at: datetime
    changed_by: str | None
    change: str | None


def _changes(span: Span) -> Iterator[Change]:
    edits = RiskAuditLog.objects.filter(span.covering("inserted_at"), action__startswith="rule", rule_id__isnull=False)
    for row in read(edits, ("rule_id", "inserted_at"), ("actor", "detail")):
        detail = None if row["detail"] is None else json.dumps(row["detail"], ensure_ascii=False)
        yield Change(row["rule_id"], row["inserted_at"], row["actor"], detail)


CHANGES = Computed("rule_changes", Change, _changes, lacking=lacking(RiskAuditLog, changed_by="actor", change="detail"))
