"""Plays a simulated estate's settlement runs again, showing the sweep only what existed at each moment."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

from apps.core import clock
from apps.domains.settlement.sweeps.runs import CHECKPOINT_SWEEP
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation
from apps.sensors.sweeps.running import run_sweep

STEP = timedelta(minutes=5)
LEAD = timedelta(minutes=30)
RUNS_TO_LEARN_FROM = 7
DATED_BY = {
    "sla_checkpoints": "settlement_date",
    "settlement_file_audit": "settlement_date",
    "reconciliation_exceptions": "settlement_date",
    "oban_jobs": "json_extract(args, '$.settlement_date')",
}


def as_it_stood(table, row, now):
    """None if the row did not exist yet. Times are SQLite's text, which sorts."""
    row = dict(row)
    if row.get("received_at", row.get("inserted_at", "")) > now:
        return None
    later = {
        name for name in ("completed_at", "parsed_at", "resolved_at", "attempted_at") if (row.get(name) or "") > now
    }
    row |= dict.fromkeys(later)
    if "parsed_at" in later:
        row |= {"status": "received", "row_count": None}
    if "resolved_at" in later:
        row["status"] = "open"
    if table == "oban_jobs" and later:
        errors = [error for error in json.loads(row["errors"]) if error["at"].replace("T", " ")[:19] <= now]
        row |= {"errors": json.dumps(errors), "state": "executing"}
        if "attempted_at" in later:
            tried = errors[-1]["at"].replace("T", " ")[:19] if errors else None
            row |= {"state": "retryable" if errors else "available", "attempted_at": tried}
            row |= {"attempt": len(errors), "scheduled_at": tried or row["inserted_at"]}
    return row


def replay(history_file, estate_file):
    """Counts, by checkpoint: misses, those warned of in time, warnings, false ones; and the warnings' causes by day."""
    counts, causes = Counter(), {}
    with closing(sqlite3.connect(history_file)) as history, closing(sqlite3.connect(estate_file)) as estate:
        history.row_factory = sqlite3.Row
        estate.execute("PRAGMA synchronous=OFF")
        days = [day for (day,) in history.execute("SELECT DISTINCT settlement_date FROM sla_checkpoints ORDER BY 1")]
        for number, day in enumerate(days[:-1]):
            rows = {
                table: history.execute(f"SELECT * FROM {table} WHERE {column} = ?", [day]).fetchall()
                for table, column in DATED_BY.items()
            }
            dues = [_moment(row["due_at"]) for row in rows["sla_checkpoints"]]
            now = min(dues) - timedelta(hours=3, minutes=number % 5)
            while number >= RUNS_TO_LEARN_FROM and now < max(dues):
                _show(estate, rows, now)
                with clock.stopped_at(now):
                    run_sweep(CHECKPOINT_SWEEP)
                now += STEP
            _show(estate, rows, max(dues) + timedelta(hours=12))
            if number >= RUNS_TO_LEARN_FROM:
                _score(day, rows["sla_checkpoints"], counts, causes)
    return counts, causes


def _show(estate, rows, now):
    with estate:
        for table, whole in rows.items():
            for row in filter(None, (as_it_stood(table, row, f"{now:%Y-%m-%d %H:%M:%S}") for row in whole)):
                places = ", ".join("?" * len(row))
                estate.execute(f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({places})", list(row.values()))


def _score(day, checkpoints, counts, causes):
    warnings = Observation.objects.filter(kind=Kind.CHECKPOINT_AT_RISK, subject_ref=day, clears=False).order_by("id")
    for row in checkpoints:
        name, own = row["checkpoint"], warnings.filter(qualifier=row["checkpoint"])
        is_missed, first = (row["completed_at"] or "9") > row["due_at"], own.first()
        counts[name, "checkpoints"] += 1
        counts[name, "missed"] += is_missed
        counts[name, "in time"] += is_missed and bool(first) and first.occurred_at <= _moment(row["due_at"]) - LEAD
        counts[name, "warnings"] += bool(first)
        counts[name, "false"] += bool(first) and not is_missed
        if first:
            causes.setdefault(day, own.last().data["cause"])


def _moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)
