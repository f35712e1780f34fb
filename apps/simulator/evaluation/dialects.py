"""Rewrites a simulated estate as another acquirer might store it, in plain SQL and with none of the product's code."""

import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

from apps.simulator.isolation import ESTATE_FILES

# Table, column, our word, and what others call it.
WORDS = (
    ("tms_terminal_status_logs", "status", "offline", ("disconnected", "DOWN", "0")),
    ("tms_terminals", "status", "online", ("connected", "Alive")),
    ("parameter_push_logs", "status", "failed", ("nack", "Refused")),
    ("parameter_push_logs", "status", "acknowledged", ("applied", "ACK")),
    ("app_upgrade_device_status", "update_result", "failed", ("error", "KO")),
    ("cloud_transactions", "status", "pending", ("polling", "awaiting wallet")),
    ("core_transactions", "source_type", "pos", ("card", "CP")),
    ("settlement_file_audit", "status", "parsed", ("loaded", "DONE")),
    ("settlement_mis", "status", "approved", ("signed off", "final")),
    ("payout_items", "status", "failed", ("returned", "RJCT")),
    ("reconciliation_exceptions", "status", "resolved", ("closed", "cleared")),
    ("risk_rule_hits", "status", "Released", ("allowed", "OK")),
    ("pos_transaction_reversal", "status", "COMPLETED", ("done", "APPROVED")),
)
TIMES = {
    "tms_terminal_status_logs": ("logged_at",),
    "parameter_push_logs": ("inserted_at", "sent_at", "answered_at"),
    "pos_transaction": ("created_at",),
    "pos_failed_transaction": ("created_at",),
    "cloud_transactions": ("inserted_at",),
    "core_transactions": ("transaction_at",),
    "sla_checkpoints": ("due_at", "completed_at"),
    "risk_rule_hits": ("hit_at", "decided_at"),
    "risk_audit_logs": ("inserted_at",),
    "tms_terminals": ("heart", "inserted_at"),
    "tms_terminal_status_items": ("reported_at",),
}
# One system may write several tables, which then agree with each other.
IN_ONE_ZONE = (
    *((table,) for table in TIMES),
    ("tms_terminals", "tms_terminal_status_logs"),
    ("tms_terminals", "tms_terminal_status_logs", "tms_terminal_status_items", "parameter_push_logs"),
    ("pos_transaction", "pos_failed_transaction"),
)
ZONES = ("America/New_York", "America/Sao_Paulo", "Europe/Athens", "Asia/Kolkata", "Australia/Sydney")
AMOUNTS = {
    "pos_transaction": ("total_amount",),
    "switch_dump_records": ("amount",),
    "core_transactions": ("amount",),
    "settlement_mis_items": ("gross_amount", "mdr_amount", "vat_amount", "net_amount"),
    "payout_items": ("payout_amount",),
}
KEYS = (
    ("tms_terminal_status_logs", "serial_number"),
    ("parameter_push_logs", "serial_number"),
    ("pos_terminal", "serial_number"),
    ("pos_transaction", "reference_no"),
    ("switch_dump_records", "tid"),
    ("payout_items", "merchant_mid"),
)
EMPTIED = (
    ("tms_terminals", "carrier"),
    ("tms_terminals", "firmware_version"),
    ("parameter_push_logs", "push_details"),
    ("app_upgrade_device_status", "finish_time"),
)
UNWRITTEN = ("tms_terminal_status_logs", "tms_terminal_status_items", "payout_items", "switch_dump_records")


@dataclass
class Dialect:
    is_mapped: bool  # if so, the answers must be right; if not, they must only not be sure and wrong
    changes: list[str] = field(default_factory=list)  # in words
    statements: list[str] = field(default_factory=list)
    mapping: list[str] = field(default_factory=list)

    def impose(self, folder: Path) -> Path | None:
        """Returns the file of its mapping, if it is mapped."""
        with closing(sqlite3.connect(folder / ESTATE_FILES[0])) as database:
            database.create_function("in_zone", 2, _in_zone, deterministic=True)
            database.executescript(f"BEGIN; {'; '.join(self.statements)}; COMMIT")
        if not self.is_mapped:
            return None
        (file := folder.resolve() / "mapping.toml").write_text("\n".join(self.mapping) + "\n", "utf-8")
        return file

    def _update(self, table: str, columns: tuple[str, ...], value: str, where: str = "1") -> None:
        """In `value`, {} is the column."""
        changes = ", ".join(f"{column} = {value.format(column)}" for column in columns)
        self.statements.append(f"UPDATE {table} SET {changes} WHERE {where}")  # noqa: S608

    def other_word(self, random: Random) -> None:
        table, column, ours, others = random.choice(WORDS)
        self._update(table, (column,), f"'{(theirs := random.choice(others))}'", f"{column} = '{ours}'")
        self.mapping.append(f"{table}.values.{column}.{ours} = {json.dumps([theirs])}")
        self.changes.append(f"{table}.{column} says {theirs} for {ours}")

    def local_time(self, random: Random) -> None:
        zone = random.choice(ZONES)
        for table in random.choice(IN_ONE_ZONE):
            self._update(table, TIMES[table], f"in_zone({{}}, '{zone}')")
            self.mapping.append(f'{table}.time_zone = "{zone}"')
            self.changes.append(f"{table} is in {zone}")

    def minor_units(self, random: Random) -> None:
        table = random.choice(list(AMOUNTS))
        self._update(table, AMOUNTS[table], "round({} * 100)")
        self.mapping.append(f"{table}.minor_units = {json.dumps(AMOUNTS[table])}")
        self.changes.append(f"{table} is in minor units")

    def padding(self, random: Random) -> None:
        table, column = random.choice(KEYS)
        self._update(table, (column,), random.choice(("lower({}) || '  '", "printf('%-24s', {})", "' ' || {}")))
        self.changes.append(f"{table}.{column} is padded")

    def other_keys(self, random: Random) -> None:
        table, column = random.choice(KEYS)
        self._update(table, (column,), "'K' || {}")
        self.changes.append(f"{table}.{column} holds other keys")

    def empty_column(self, random: Random) -> None:
        table, column = random.choice(EMPTIED)
        self._update(table, (column,), "NULL")
        self.changes.append(f"{table}.{column} is empty")

    def unwritten_table(self, random: Random) -> None:
        self.statements.append(f"DELETE FROM {(table := random.choice(UNWRITTEN))}")  # noqa: S608
        self.changes.append(f"{table} is never written")


def draw(random: Random, *, is_mapped: bool) -> Dialect:
    """A mapped one has one change of each kind that can be mapped. Unmapped, each hides much, so it has two."""
    dialect = Dialect(is_mapped)
    changes: list[Callable[[Random], None]] = [dialect.other_word, dialect.local_time, dialect.minor_units]
    if not is_mapped:
        changes = random.sample([*changes, dialect.other_keys, dialect.empty_column, dialect.unwritten_table], 2)
    for change in (*changes, dialect.padding):
        change(random)
    return dialect


def _in_zone(stored: str | None, zone: str) -> str | None:
    if stored is None:
        return None
    return str(datetime.fromisoformat(stored).replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).replace(tzinfo=None))
