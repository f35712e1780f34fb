from pathlib import Path

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.signals import connection_created

from apps.core.databases import insist_on_tls


class EstateConfig(AppConfig):
    name = "apps.estate"

    def ready(self) -> None:
        from apps.estate import columns, identity, mapping, standing, time_limit
        from apps.estate.dialect import compiler
        from apps.estate.visibility import Owner, key_finders

        connection_created.connect(insist_on_tls)
        connection_created.connect(time_limit.limit_query_time)
        connection_created.connect(columns.forget_columns)
        key_finders[Owner.SERIAL] = identity.serials_of
        key_finders[Owner.TID] = identity.tids_of
        key_finders[Owner.MMS_USER] = identity.mms_users_of
        compiler.guards.append(standing.require)
        if settings.ESTATE_NAMES_FILE:
            mapping.load(Path(settings.ESTATE_NAMES_FILE))
