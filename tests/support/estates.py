"""Small estates that a test fills row by row."""

import itertools
import shutil
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from django.conf import settings
from django.db import connections, models

from apps.core import clock
from apps.core.databases import read_only_database
from apps.estate import mapping
from apps.estate import models as tables
from apps.estate.columns import forget_columns
from apps.estate.dialect import memory
from apps.estate.names import models_by_table
from apps.simulator.storage import EstateWriter, fields_of

NOW = datetime(2031, 3, 20, 9, 0, tzinfo=UTC)
LONG_AGO = datetime(2030, 1, 1, tzinfo=UTC)


@contextmanager
def reading(urls):
    """Point the portal's estate connections at `urls`, a dict by alias."""

    def point(alias, config):
        memory.forget()
        connections[alias].close()
        del connections[alias]
        connections.settings[alias] = connections.settings[alias] | config

    before = {alias: dict(connections.settings[alias]) for alias in urls}
    for alias, url in urls.items():
        point(alias, read_only_database(url, settings.ESTATE_QUERY_SECONDS))
    try:
        yield
    finally:
        for alias, config in before.items():
            point(alias, config)


def filler(field):
    if isinstance(field, models.DateField):
        return LONG_AGO
    return "" if isinstance(field, models.CharField | models.TextField) else 0


class Estate(EstateWriter):
    def __init__(self, *urls):
        super().__init__(*urls)
        self.ids = defaultdict(lambda: itertools.count(1))

    def add(self, model, **values):
        """Insert a row and return it. Ids count up, and other required columns get a filler."""
        return self.add_all(model, [values])[0]

    def add_all(self, model, rows):
        required = {field.attname: filler(field) for field in model._meta.concrete_fields if not field.null}
        rows = [required | {"id": next(self.ids[model])} | row for row in rows]
        self.insert(model, rows)
        return rows

    def insert_prepared(self, *rows):
        super().insert_prepared(*rows)
        memory.forget()

    def execute(self, *statement):
        super().execute(*statement)
        memory.forget()

    @contextmanager
    def mapped(self, text):
        """Read through this mapping. Optional columns that it names are added, and `add` then fills them."""
        mapping.apply(text)
        try:
            for model, *_ in models_by_table().values():
                for field in fields_of(model).values():
                    if getattr(field, "is_optional", False):
                        kind = field.db_type(self.connection_of(model))
                        self.execute(model, f"ALTER TABLE {model._meta.db_table} ADD COLUMN {field.column} {kind}")
                        forget_columns(connections[model.source])
            yield
        finally:
            mapping.apply("")

    def add_merchant(self, mid, name="A shop"):
        """Known to the switch and the MMS. Returns the switch's row."""
        user = self.add(tables.Merchant, name=name)
        self.add(tables.MerchantMetadata, user_id=user["id"], merchant_refrence_number=mid)
        return self.add(tables.AcquirerMerchant, mid=mid, name=name)

    def register(self, serial_number, tid, merchant):
        """Link a serial number to a TID of a merchant at the switch."""
        device = self.add(tables.PosTerminal, serial_number=serial_number)
        terminal = self.add(tables.AcquirerTerminal, tid=tid, acquirer_merchant_id=merchant["id"])
        self.add(tables.TerminalLink, pos_terminal_id=device["id"], acquirer_terminal_id=terminal["id"])

    def drop(self, model, column=None):
        table = model._meta.db_table
        self.execute(model, f"ALTER TABLE {table} DROP COLUMN {column}" if column else f"DROP TABLE {table}")


def sqlite_urls(folder):
    return f"sqlite:///{folder}/transactions.sqlite3", f"sqlite:///{folder}/mms.sqlite3"


@pytest.fixture(scope="session")
def empty_estate_folder(tmp_path_factory, django_db_blocker):
    folder = tmp_path_factory.mktemp("empty-estate")
    with django_db_blocker.unblock(), EstateWriter(*sqlite_urls(folder)) as writer:
        writer.create_tables()
    return folder


@pytest.fixture
def estate(db, empty_estate_folder, tmp_path):
    """An empty estate in SQLite that the portal reads, with the clock stopped at NOW."""
    folder = shutil.copytree(empty_estate_folder, tmp_path / "estate")
    with Estate(*sqlite_urls(folder)) as writer, reading(writer.urls), clock.stopped_at(NOW):
        yield writer


@pytest.fixture
def mariadb_estate(db, mariadb):
    """As `estate`, on a real MariaDB."""
    urls = mariadb.fresh_database("transactions"), mariadb.fresh_database("mms")
    with Estate(*urls) as writer, reading(writer.urls), clock.stopped_at(NOW):
        writer.create_tables()
        yield writer


@pytest.fixture(params=["estate", "mariadb_estate"], ids=["sqlite", "mariadb"])
def any_estate(request, db):
    return request.getfixturevalue(request.param)
