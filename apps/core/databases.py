"""Database URLs turned into Django's connection settings."""

import sqlite3
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import environ
from django.core.exceptions import ImproperlyConfigured

SQLITE = "django.db.backends.sqlite3"
MYSQL = "django.db.backends.mysql"
ESTATE_ALIASES = ("tms", "jpos", "mms")
TLS_MODES = ("DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
TLS_FAILED = 2026  # the client library's code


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
    else:  # Django's own would fail a whole query for one zero date
        sqlite3.register_converter("datetime", lambda stored: _time_or_none(stored.decode(errors="replace")))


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
    options = config.get("OPTIONS", {})
    if config["ENGINE"] == MYSQL:
        options = {"charset": "utf8mb4", "connect_timeout": 5} | _with_tls(options)
    return config | {"OPTIONS": options, "CONN_MAX_AGE": 0}


def _with_tls(given: dict[str, Any]) -> dict[str, Any]:
    """From a URL's ssl_mode, ssl_ca, ssl_cert and ssl_key. Naming a file alone asks for the strictest mode."""
    options = {name.replace("-", "_"): value for name, value in given.items()}
    files = {name: str(options.pop(f"ssl_{name}")) for name in ("ca", "cert", "key") if f"ssl_{name}" in options}
    mode = str(options.pop("ssl_mode", "VERIFY_IDENTITY" if files else "")).upper()
    if strange := [name for name in options if name.startswith(("ssl", "tls"))]:
        raise ImproperlyConfigured(f"A database URL takes ssl_mode, ssl_ca, ssl_cert and ssl_key, not {strange[0]}.")
    if mode and mode not in TLS_MODES:
        raise ImproperlyConfigured(f"A database URL's ssl_mode is one of {', '.join(TLS_MODES)}.")
    for name, path in files.items():
        if not Path(path).is_file():
            raise ImproperlyConfigured(f"A database URL's ssl_{name} is {path}, and there is no such file.")
    return options | ({"ssl_mode": mode} if mode else {}) | ({"ssl": files} if files and mode != "DISABLED" else {})


def insist_on_tls(connection: Any, **signal: Any) -> None:
    """MariaDB's client library goes on in the clear if the server offers no TLS, even when told to require it."""
    if connection.settings_dict["OPTIONS"].get("ssl_mode", "DISABLED") == "DISABLED":
        return
    with connection.cursor() as cursor:
        cursor.execute("SHOW SESSION STATUS LIKE 'Ssl_cipher'")
        is_encrypted = bool(cursor.fetchone()[1])
    if not is_encrypted:
        connection.connection.close()
        connection.connection = None
        raise connection.Database.OperationalError(TLS_FAILED, "TLS is required, but the server does not offer it")
