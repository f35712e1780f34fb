import pytest
from django.core.management import call_command
from django.db import DatabaseError, connections
from django.db.migrations.exceptions import MigrationSchemaMissing

from apps.estate.errors import EstateDown, SourceUnavailable, explaining_failures
from apps.estate.models import Merchant, StatusLog, Template, TemplateContent, Terminal
from apps.estate.models.base import EstateIsReadOnly
from apps.estate.names import models_by_table
from tests.support.estates import reading
from tests.support.servers import free_port

WRITES = {
    "save": lambda: Terminal.objects.get().save(),
    "save elsewhere": lambda: Terminal.objects.get().save(using="default"),
    "create": lambda: Terminal.objects.create(id=2),
    "bulk_create": lambda: Terminal.objects.bulk_create([Terminal(id=2)]),
    "update": lambda: Terminal.unscoped.update(status="offline"),
    "delete": lambda: Terminal.objects.get().delete(),
    "delete all": lambda: Terminal.objects.all().delete(),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_the_orm_refuses_writes(estate, write):
    estate.add(Terminal, serial_number="A1", status="online")
    with pytest.raises(EstateIsReadOnly):
        write()
    assert list(Terminal.objects.values_list("id", "status")) == [(1, "online")]


def test_the_connection_refuses_writes_and_migrations(any_estate):
    any_estate.add(Terminal, serial_number="A1", status="online")
    for alias in ("tms", "jpos", "mms"):
        before = connections[alias].introspection.table_names()
        with pytest.raises(DatabaseError, match=r"(?i)read ?only"), connections[alias].cursor() as cursor:
            cursor.execute("CREATE TABLE intruder (id INT)")
        with pytest.raises(MigrationSchemaMissing):
            call_command("migrate", database=alias, verbosity=0, skip_checks=True)
        assert connections[alias].introspection.table_names() == before
    with pytest.raises(DatabaseError, match=r"(?i)read ?only"):
        Terminal.objects.using("tms").update(status="offline")


def test_every_model_can_be_read(any_estate):
    for models in models_by_table().values():
        any_estate.add(models[0])
        assert all(len(model.objects.all()) == 1 for model in models)


def test_secret_columns_are_on_no_model():
    names = {field.column for models in models_by_table().values() for m in models for field in m._meta.concrete_fields}
    assert not {name for name in names if name.startswith("encrypted_") or name in {"hash_pan", "password"}}


def test_key_material_is_never_fetched(estate):
    estate.add(Template, config_type="keys_config", content={"kek": "00FF"})
    estate.add(Template, config_type="parameter", content={"port": 1})
    assert [row.content for row in TemplateContent.unscoped.all()] == [{"port": 1}]
    assert "content" not in Template.objects.values()[0]


def test_a_slow_query_is_ended(any_estate, settings):
    settings.ESTATE_QUERY_SECONDS = 0.05
    any_estate.add_all(StatusLog, [{}] * 500)
    tables = ", ".join(f"tms_terminal_status_logs {name}" for name in "abcd")
    with pytest.raises(SourceUnavailable, match="time limit"), explaining_failures():
        connections["tms"].cursor().execute(f"SELECT SUM(a.id + b.id + c.id + d.id) FROM {tables}")
    assert StatusLog.objects.count() == 500


def test_a_missing_column_is_named(any_estate):
    any_estate.drop(Terminal, "carrier")
    with pytest.raises(SourceUnavailable, match=r"TMS database differs.*carrier"), explaining_failures():
        list(Terminal.objects.values("carrier"))


def test_a_database_that_is_down_is_named_without_its_address(mariadb_estate):
    down = {"mms": f"mysql://reader:hunter2@127.0.0.1:{free_port()}/mms"}
    with reading(down), pytest.raises(EstateDown) as failure, explaining_failures():
        Merchant.objects.count()
    assert str(failure.value) == "The MMS database cannot be read. Check that it is up, and MMS_DATABASE_URL."


def test_a_missing_file_is_not_created(estate, tmp_path):
    with reading({"tms": f"sqlite:///{tmp_path}/absent.db"}), pytest.raises(EstateDown), explaining_failures():
        Terminal.objects.count()
    assert not (tmp_path / "absent.db").exists()
