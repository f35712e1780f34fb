"""A limit on the time of each estate query, so that a question cannot slow the systems that take payments."""

import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper

from apps.core.databases import ESTATE_ALIASES

SQLITE_STEPS_BETWEEN_CHECKS = 200_000


class SqliteDeadline:
    """SQLite has no statement timeout, but stops when its progress handler says so."""

    ends_at = 0.0

    def __call__(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        self.ends_at = time.monotonic() + settings.ESTATE_QUERY_SECONDS
        return execute(*arguments)

    def has_passed(self) -> bool:
        return 0 < self.ends_at < time.monotonic()


def limit_query_time(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.alias not in ESTATE_ALIASES:
        return
    seconds = settings.ESTATE_QUERY_SECONDS
    if connection.vendor == "sqlite":
        deadline = SqliteDeadline()
        others = [wrapper for wrapper in connection.execute_wrappers if not isinstance(wrapper, SqliteDeadline)]
        connection.execute_wrappers = [deadline, *others]
        connection.connection.set_progress_handler(deadline.has_passed, SQLITE_STEPS_BETWEEN_CHECKS)
        return
    with connection.cursor() as cursor:
        cursor.execute("SET SESSION time_zone = '+00:00'")  # TIMESTAMP columns are given in the session's zone
        if getattr(connection, "mysql_is_mariadb", False):
            cursor.execute("SET SESSION max_statement_time = %s", [seconds])
            # Left alone, MariaDB turns a long list of keys into a table, and may then scan rather than use the index.
            cursor.execute("SET SESSION in_predicate_conversion_threshold = 0")
        else:
            cursor.execute("SET SESSION max_execution_time = %s", [int(seconds * 1000)])
