from pathlib import Path

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.signals import connection_created


class EstateConfig(AppConfig):
    name = "apps.estate"

    def ready(self) -> None:
        from apps.estate import columns, names, time_limit

        connection_created.connect(time_limit.limit_query_time)
        connection_created.connect(columns.forget_columns)
        if settings.ESTATE_NAMES_FILE:
            names.rename_from(Path(settings.ESTATE_NAMES_FILE))
