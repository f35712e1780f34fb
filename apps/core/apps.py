from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate

from apps.core.databases import read_times_quickly
from apps.core.logs import log_what_python_would_print


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        log_what_python_would_print()
        connection_created.connect(read_times_quickly)
        pre_migrate.connect(_hold_any_text, sender=self)
        post_migrate.connect(_install_ticks, sender=self)


def _install_ticks(using: str, **signal: Any) -> None:
    from apps.core.periodic import install_ticks

    if using == DEFAULT_DB_ALIAS and "django_q_schedule" in connections[using].introspection.table_names():
        install_ticks()


def _hold_any_text(using: str, **signal: Any) -> None:
    """New tables take their database's character set, and MariaDB's default, latin1, refuses most of Unicode."""
    if using == DEFAULT_DB_ALIAS and connections[using].vendor == "mysql":
        with connections[using].cursor() as cursor:
            cursor.execute("SELECT @@character_set_database")
            if cursor.fetchone() != ("utf8mb4",):
                cursor.execute("ALTER DATABASE CHARACTER SET utf8mb4")
