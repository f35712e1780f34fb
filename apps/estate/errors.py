"""A failed estate query, told in words that help and that give away no address or credential."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, NotSupportedError, connections

from apps.core.databases import ESTATE_ALIASES, TLS_FAILED
from apps.estate.dialect import memory

SOURCE_NAMES = {"tms": "TMS", "jpos": "switch", "mms": "MMS"}
MYSQL_MISSING_NAME = {1054, 1146}
MYSQL_NOT_GRANTED = {1142, 1143}
MYSQL_TIMED_OUT = {1969, 3024}
MYSQL_DENIED, MYSQL_DEMANDS_TLS = 1045, 3159
TLS_CAUSES = "its certificate is not signed by ssl_ca or names another host, or the handshake was refused"


class SourceUnavailable(Exception):
    """The data cannot be read, so whatever needs it stays untested."""


class EstateDown(SourceUnavailable):
    pass


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except Error as error:
        failed = [alias for alias in ESTATE_ALIASES if connections[alias].errors_occurred or _is_too_old(alias, error)]
        if not failed:
            raise
        memory.note_failure()
        for alias in failed:
            connections[alias].close()  # the next query reconnects, and so outlives a restart
            connections[alias].errors_occurred = False
        raise _explained(failed[0], error) from error


def _is_too_old(alias: str, error: Error) -> bool:
    """Django finds that out by itself, after connecting, so the driver has seen no error."""
    connection = connections[alias]
    if not (isinstance(error, NotSupportedError) and connection.connection):
        return False
    return connection.get_database_version() < (connection.features.minimum_database_version or ())


def _explained(alias: str, error: Error) -> SourceUnavailable:
    source, code, detail = SOURCE_NAMES[alias], error.args[0], str(error.args[-1])
    setting = f"{alias.upper()}_DATABASE_URL"
    if isinstance(error, NotSupportedError) and "or later is required" in detail:
        return EstateDown(f"The {source} database's server is too old: {detail} Read from a newer replica of it.")
    if code == MYSQL_DEMANDS_TLS:
        return EstateDown(f"The {source} database demands TLS. Add ?ssl_ca=/path/to/its/authority.pem to {setting}.")
    if code == TLS_FAILED:
        why = "the server does not offer it" if re.search("not (offer|support)", detail) else TLS_CAUSES
        return EstateDown(f"TLS to the {source} database failed: {why}. Check the ssl_ options of {setting}.")
    if code == MYSQL_DENIED:
        advice = f"Check the user and password in {setting}, and whether the account requires TLS."
        return EstateDown(f"The {source} database refused the login. {advice}")
    if code in MYSQL_MISSING_NAME or detail.startswith("no such"):
        return SourceUnavailable(f"The {source} database differs from what Tillwatch expects ({detail}).")
    if code in MYSQL_NOT_GRANTED:
        return SourceUnavailable(f"Tillwatch's account on the {source} database may not read a table that this needs.")
    if code in MYSQL_TIMED_OUT or detail == "interrupted":
        return SourceUnavailable(f"A query on the {source} database passed its time limit.")
    return EstateDown(f"The {source} database cannot be read. Check that it is up, and {setting}.")


def is_reachable(alias: str) -> bool:
    try:
        with explaining_failures():
            connections[alias].ensure_connection()
    except SourceUnavailable:
        return False
    return True
