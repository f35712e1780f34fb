"""A month's queries, each beside SQL written by hand for the estate's own database."""

# ruff: noqa: S608

from typing import Any

# Summed by table before anything is joined. They leave out reversals and purged rows, which ours must allow for.
# Left to itself, MariaDB takes an index that spares it the grouping, and is several times slower than by a scan.
SCAN = "/*! USE INDEX () */"
SOLD = f"""(
    SELECT {{card}} AS k, SUM(total_amount) AS total FROM pos_transaction {SCAN}
    WHERE created_at >= %s AND created_at < %s GROUP BY 1 UNION ALL
    SELECT {{qr}}, SUM(amount) FROM cloud_transactions {SCAN}
    WHERE inserted_at >= %s AND inserted_at < %s AND status = 'success' GROUP BY 1) sold"""
SALES = {"dataset": "payments", "measures": ["sales"]}


def _top(measure: str, field: str) -> dict[str, Any]:
    return {"measures": [measure], "group_by": [field], "order": [{"by": measure, "descending": True}], "limit": 10}


def _sold_by(card: str, qr: str, tail: str = "") -> str:
    return f"SELECT k, SUM(total) FROM {SOLD.format(card=card, qr=qr)} GROUP BY k {tail}"


RIVALS: dict[str, tuple[dict[str, Any], str]] = {
    "total sales": (SALES, "SELECT SUM(total) FROM " + SOLD.format(card="''", qr="''").replace("GROUP BY 1", "")),
    "top merchants": (SALES | _top("sales", "mid"), _sold_by("s_mid", "merchant_mid", "ORDER BY 2 DESC LIMIT 10")),
    "top terminals": (SALES | _top("sales", "tid"), _sold_by("s_tid", "tid", "ORDER BY 2 DESC LIMIT 10")),
    "sales by day": (SALES | {"per": "day"}, _sold_by("DATE(created_at)", "DATE(inserted_at)")),
    "sales by model": (
        SALES | {"group_by": ["model"]},
        f"""SELECT model, SUM(total) FROM {SOLD.format(card="s_tid", qr="tid")} LEFT JOIN (
            SELECT a.tid, MIN(t.model) AS model FROM pos_terminal_acquirer_terminal l
            JOIN acquirer_terminal a ON a.id = l.acquirer_terminal_id JOIN pos_terminal p ON p.id = l.pos_terminal_id
            JOIN tms_terminals t ON t.serial_number = p.serial_number GROUP BY a.tid
        ) models ON models.tid = k GROUP BY 1""",
    ),
    "declines by code": (
        {"dataset": "payments", "measures": ["declines"], "group_by": ["response_code"]}
        | {"filters": [{"field": "channel", "values": ["card"]}, {"field": "outcome", "values": ["declined"]}]},
        """SELECT response_code, COUNT(*) FROM pos_failed_transaction
        WHERE created_at >= %s AND created_at < %s GROUP BY 1""",
    ),
    "fees by merchant": (
        {"dataset": "settlement_items"} | _top("sum:mdr", "mid"),
        f"""SELECT merchant_mid, SUM(mdr_amount) FROM settlement_mis_items {SCAN} WHERE settlement_mis_id IN (
            SELECT id FROM settlement_mis WHERE settlement_date >= DATE(%s) AND settlement_date < DATE(%s)
        ) GROUP BY 1 ORDER BY 2 DESC LIMIT 10""",
    ),
}
