"""Database URLs turned into Django's connection settings."""

from datetime import datetime
from typing import Any
from urllib.parse import quote

import environ
from django.core.exceptions import ImproperlyConfigured

SQLITE = "django.db.backends.sqlite3"
MYSQL = "django.db.backends.mysql"
ESTATE_ALIASES = ("tms", "jpos", "mms")


def writable_database(url: str) -> dict[str, Any]:
    config = _parse(url)
    if config["ENGINE"] == SQLITE:
        # Without IMMEDIATE, a transaction that reads and then writes fails at once when another writer came between.
        config["OPTIONS"] |= {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        }
    return config


def read_only_database(url: str, query_seconds: float) -> dict[str, Any]:
    config = _parse(url)
    if config["ENGINE"] == SQLITE:
        config["NAME"] = f"file:{quote(config['NAME'])}?mode=ro"
        config["OPTIONS"]["init_command"] = "PRAGMA query_only=ON"
    else:
        config["OPTIONS"] |= {
            "init_command": "SET SESSION TRANSACTION READ ONLY",
            "multi_statements": False,
            # The server ends a slow query itself; this is for a server that has stopped answering.
            "read_timeout": int(query_seconds) + 5,
        }
    return config


def read_times_quickly(connection: Any, **signal: Any) -> None:
    """mysqlclient's own parser takes most of the time that a row with a time in it costs."""
    if connection.vendor == "mysql":
        connection.connection.converter[connection.Database.FIELD_TYPE.DATETIME] = _time_or_none


def _time_or_none(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # a zero date
        return None


def _parse(url: str) -> dict[str, Any]:
    if not url.startswith(("sqlite://", "mysql://")):
        scheme = url.partition(":")[0]
        raise ImproperlyConfigured(f"A database URL starts with sqlite:// or mysql://, not with {scheme!r}.")
    config: dict[str, Any] = environ.Env.db_url_config(url)
    defaults = {"charset": "utf8mb4", "connect_timeout": 5} if config["ENGINE"] == MYSQL else {}
    return config | {"OPTIONS": defaults | config.get("OPTIONS", {}), "CONN_MAX_AGE": 0}
