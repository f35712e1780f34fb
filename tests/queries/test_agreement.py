"""Random queries against SQL that is written for the estate's own database, and shares nothing with the engine."""

from datetime import timedelta
from random import Random

import pytest
from django.db import connections

from tests.support.estates import NOW
from tests.support.trading import DAYS, MIDS, add_trade, ask, where

QUERIES = 30
TERMINAL = "t.area, t.carrier, t.model"
BY_TID = """JOIN acquirer_terminal a ON a.tid = p.tid
    JOIN pos_terminal_acquirer_terminal l ON l.acquirer_terminal_id = a.id
    JOIN pos_terminal d ON d.id = l.pos_terminal_id JOIN tms_terminals t ON t.serial_number = d.serial_number"""
LETTERS = "CASE currency_code WHEN '784' THEN 'AED' ELSE 'USD' END"
ROWS = {
    "payments": f"""SELECT p.*, t.serial_number, {TERMINAL} FROM (
        SELECT s_tid AS tid, s_mid AS mid, total_amount AS amount, {LETTERS} AS currency, created_at AS moment,
            'card' AS channel, CASE WHEN reference_no IN (
                SELECT reference_no FROM pos_transaction_reversal WHERE status = 'COMPLETED'
            ) THEN 'reversed' ELSE 'approved' END AS outcome FROM pos_transaction
        UNION ALL SELECT s_tid, s_mid, total_amount, {LETTERS}, created_at, 'card', 'declined'
            FROM pos_failed_transaction
        UNION ALL SELECT tid, merchant_mid, amount, 'AED', inserted_at, 'qr',
            CASE status WHEN 'success' THEN 'approved' WHEN 'pending' THEN 'stuck' ELSE status END
            FROM cloud_transactions
    ) p {BY_TID}""",
    "pushes": f"""SELECT p.status, p.inserted_at AS moment, t.serial_number, t.merchant_id AS mid, {TERMINAL}
        FROM parameter_push_logs p JOIN tms_terminals t ON t.serial_number = p.serial_number""",
    "terminals": f"SELECT t.serial_number, t.merchant_id AS mid, {TERMINAL} FROM tms_terminals t",
}
SHARED = {"area": ["North", "South", "Quay"], "carrier": ["Aurora", "Boreal"], "model": ["M1", "M2"], "mid": MIDS}
WORDS = {
    "payments": SHARED | {"outcome": ["approved", "declined", "reversed", "stuck"], "channel": ["card", "qr"]},
    "pushes": SHARED | {"status": ["acknowledged", "failed", "sent"]},
    "terminals": SHARED,
}
COUNTS = {"count": "COUNT(*)", "distinct:area": "COUNT(DISTINCT area)"}
MEASURES = {
    "payments": COUNTS
    | {
        "sales": "COALESCE(SUM(CASE WHEN outcome = 'approved' THEN amount END), 0)",
        "max:amount": "MAX(amount)",
        "decline_rate": "100.0 * SUM(outcome = 'declined') / COUNT(*)",
    },
    "pushes": COUNTS | {"failure_rate": "100.0 * SUM(status = 'failed') / NULLIF(SUM(status <> 'sent'), 0)"},
    "terminals": COUNTS,
}


def some_filter(random, dataset):
    if dataset == "payments" and random.random() < 0.3:
        low, high = sorted(random.sample(range(900), 2))
        return random.choice(
            [
                (where("amount", low, op="over"), f"amount > {low}"),
                (where("amount", high, op="at_most"), f"amount <= {high}"),
                (where("amount", low, high, op="between"), f"amount BETWEEN {low} AND {high}"),
            ]
        )
    field, words = random.choice(list(WORDS[dataset].items()))
    chosen = random.sample(words, random.randint(1, len(words) - 1))
    among = f"{field} IN ({', '.join(map(repr, chosen))})"
    return random.choice(
        [
            (where(field, *chosen), among),
            (where(field, *chosen, op="is_not"), f"({field} IS NULL OR NOT {among})"),
            (where(field, op="not_empty"), f"{field} IS NOT NULL"),
        ]
    )


def some_window(random):
    start = NOW - timedelta(minutes=random.randrange(3 * 1440, DAYS * 1440))
    end = start + timedelta(minutes=random.randrange(1440, DAYS * 1440))
    return {"start": start, "end": end}, f"moment >= '{start:%F %T}' AND moment < '{end:%F %T}'"


def some_query(random, mids):
    dataset = random.choice(["payments", "payments", "pushes", "terminals"])
    filters = [some_filter(random, dataset) for _ in range(random.randrange(3))]
    query, tests = {"filters": [typed for typed, _ in filters]}, [sql for _, sql in filters]
    if random.random() < 0.25:
        one, other = some_filter(random, dataset), some_filter(random, dataset)
        query["any_of"] = [[one[0]], [other[0]]]
        tests.append(f"({one[1]} OR {other[1]})")
    if dataset != "terminals" and random.random() < 0.7:
        query["window"], during = some_window(random)
        tests.append(during)
    if dataset == "terminals":
        (window, during), has = some_window(random), random.random() < 0.5
        query["related"] = [{"dataset": "pushes", "has": has, "window": window, "filters": [where("status", "failed")]}]
        failed = f"SELECT serial_number FROM ({ROWS['pushes']}) x WHERE status = 'failed' AND {during}"
        tests.append(f"serial_number {'' if has else 'NOT'} IN ({failed})")
    measure = random.choice(list(MEASURES[dataset]))
    groups = random.sample(list(WORDS[dataset]), random.randrange(3))
    query |= {"measures": [measure], "group_by": groups}
    having = ""
    if groups and measure == "count" and random.random() < 0.5:
        query["having"], having = [where("count", 2, op="at_least")], "HAVING COUNT(*) >= 2"
        tests += [f"{name} IS NOT NULL" for name in groups]
    groups = [*groups, "currency"] if measure in ("sales", "max:amount") else groups
    rows = f"({ROWS[dataset]}) r WHERE {' AND '.join([f'mid IN {tuple(mids)}', *tests])}"
    by = f"GROUP BY {', '.join(groups)}" if groups else ""
    return (
        dataset,
        query,
        [*groups, measure],
        f"SELECT {', '.join([*groups, MEASURES[dataset][measure]])} FROM {rows} {by} {having}",
    )


def figures(rows):
    return {tuple(row[:-1]): None if row[-1] is None else float(row[-1]) for row in rows}


def test_random_queries_agree_with_sql_written_for_the_estate(any_estate, make_user):
    add_trade(any_estate)
    limited, random, with_rows = make_user(merchants=MIDS[:2]), Random(connections["tms"].vendor), 0
    for number in range(QUERIES):
        user, mids = (limited, MIDS[:2]) if number % 3 == 0 else (None, MIDS)
        dataset, query, columns, sql = some_query(random, mids)
        answer = ask(dataset, user, **query)
        places = [[column.name for column in answer.columns].index(name) for name in columns]
        with connections["tms"].cursor() as cursor:
            cursor.execute(sql)
            expected = figures(cursor.fetchall())
        if columns[:-1] == ["currency"] and not expected:
            expected = {("AED",): 0 if columns[-1] == "sales" else None}
        found = figures([[row[place] for place in places] for row in answer.rows])
        assert found == pytest.approx(expected, abs=0.0051), (dataset, query)
        with_rows += any(expected.values())
    assert with_rows > QUERIES * 0.7
