"""A failed estate query, told in words that help and that give away no address or credential."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connections

from apps.core.databases import ESTATE_ALIASES

SOURCE_NAMES = {"tms": "TMS", "jpos": "switch", "mms": "MMS"}
MYSQL_MISSING_NAME = {1054, 1146}
MYSQL_NOT_GRANTED = {1142, 1143}
MYSQL_TIMED_OUT = {1969, 3024}


class SourceUnavailable(Exception):
    """The data cannot be read, so whatever needs it stays untested."""


class EstateDown(SourceUnavailable):
    pass


@contextmanager
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except Error as error:
        failed = [alias for alias in ESTATE_ALIASES if connections[alias].errors_occurred]
        if not failed:
            raise
        for alias in failed:
            connections[alias].close()  # the next query reconnects, and so outlives a restart
            connections[alias].errors_occurred = False
        raise _explained(failed[0], error) from error


def _explained(alias: str, error: Error) -> SourceUnavailable:
    source, code, detail = SOURCE_NAMES[alias], error.args[0], str(error.args[-1])
    if code in MYSQL_MISSING_NAME or detail.startswith("no such"):
        return SourceUnavailable(f"The {source} database differs from what Tillwatch expects ({detail}).")
    if code in MYSQL_NOT_GRANTED:
        return SourceUnavailable(f"Tillwatch's account on the {source} database may not read a table that this needs.")
    if code in MYSQL_TIMED_OUT or detail == "interrupted":
        return SourceUnavailable(f"A query on the {source} database passed its time limit.")
    return EstateDown(f"The {source} database cannot be read. Check that it is up, and {alias.upper()}_DATABASE_URL.")
