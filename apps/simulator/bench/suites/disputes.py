"""A file of disputes, against a join that fetches the same payments' rows and explains nothing."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from django.db import connections
from django.db.models import Max

from apps.domains.payments.disputes.answers import answer_disputes
from apps.estate.identity import having
from apps.estate.models import CoreTransaction
from apps.simulator.bench.measures import Measure, at_most, in_turns, noted
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.rig import child
from apps.simulator.isolation import run_command
from apps.tools.boundary import Caller

KEYS_A_JOIN = 500
JOIN = """
SELECT c.id, c.rrn, c.tid, c.auth_number, c.merchant_mid, c.amount, c.transaction_at, c.settlement_status, c.risk_hold,
  p.id, p.response_code, p.created_at, q.id, q.status, v.status, d.settlement_date, d.match_status,
  e.settlement_date, e.match_status, x.exception_type, x.status, h.status, i.net_amount, m.status, m.approved_at,
  o.status, o.bank_transfer_ref, o.failure_reason, b.status, b.confirmed_at
FROM core_transactions c
LEFT JOIN pos_transaction p ON c.source_type = 'pos' AND p.id = c.source_ref_id
LEFT JOIN cloud_transactions q ON c.source_type = 'qr' AND q.id = c.source_ref_id
LEFT JOIN pos_transaction_reversal v ON v.reference_no = c.rrn AND v.s_tid = c.tid
LEFT JOIN switch_dump_records d ON d.rrn = c.rrn AND d.tid = c.tid
LEFT JOIN qr_scheme_dump_records e ON e.rrn = c.rrn AND e.tid = c.tid
LEFT JOIN reconciliation_exceptions x ON x.core_transaction_id = c.id
LEFT JOIN risk_rule_hits h ON h.core_transaction_id = c.id
LEFT JOIN settlement_mis_items i ON i.core_transaction_id = c.id
LEFT JOIN settlement_mis m ON m.id = i.settlement_mis_id
LEFT JOIN payout_items o ON o.settlement_mis_id = i.settlement_mis_id AND o.merchant_mid = i.merchant_mid
LEFT JOIN payout_batches b ON b.id = o.payout_batch_id
WHERE """


def measure(plan: Plan) -> Iterator[Measure]:
    child(plan.large.environment, "warm")
    for label, columns in (("RRN", ("rrn",)), ("TID and auth code", ("tid", "auth_number"))):
        keys = some_keys(plan, columns)
        content, name = as_file(columns, keys), f"{len(keys):,} disputes by {label}"
        seconds = in_turns(plan.rounds, {"ours": partial(_answer, content), "join": partial(_join, columns, keys)})
        detail = f"{seconds['ours']:.2f} s against {seconds['join']:.2f} s"
        yield at_most(f"{name}, against a join", seconds["ours"] / seconds["join"], "times", 2, detail)
    (file := plan.folder / "disputes.csv").write_bytes(as_file(["rrn"], keys := some_keys(plan, ["rrn"])))
    command = partial(run_command, plan.large.environment, "trace", "--file", file, "--csv")
    yield noted(f"{len(keys):,} disputes by RRN, the whole command", in_turns(1, {"ours": command})["ours"], "s")


def some_keys(plan: Plan, columns: Sequence[str], at_full_size: int = 10_000) -> list[tuple[str, ...]]:
    """Of payments from the whole history, in no order."""
    random, count = plan.random(), plan.scaled(at_full_size)
    ids = random.sample(range(1, CoreTransaction.objects.aggregate(last=Max("id"))["last"]), 2 * count)
    keys = [key for key in having(CoreTransaction.objects.values_list(*columns), "id", ids) if all(key)]
    return random.sample(keys, count)


def as_file(columns: Sequence[str], keys: Sequence[Sequence[str]]) -> bytes:
    return "\n".join(map(",".join, [columns, *keys])).encode()


def _answer(content: bytes) -> None:
    disputes = answer_disputes(content, Caller.of(None, "trace", rate_limited=False))
    if sum(row.answer.cause is not None for row in disputes.rows) < 0.9 * len(disputes.rows):
        raise RuntimeError("Too few of the disputes were traced.")


def _join(columns: Sequence[str], keys: Sequence[Sequence[str]]) -> list[Any]:
    connection, rows = connections["tms"], []
    names, places = ", ".join(f"c.{column}" for column in columns), f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for start in range(0, len(keys), KEYS_A_JOIN):
            some = keys[start : start + KEYS_A_JOIN]
            listed = ", ".join([places] * len(some))
            if connection.vendor == "sqlite":  # which uses no index for a plain list of pairs
                listed = f"SELECT * FROM (VALUES {listed})"  # noqa: S608
            cursor.execute(f"{JOIN} ({names}) IN ({listed})", [part for key in some for part in key])
            rows += cursor.fetchall()
    return rows
