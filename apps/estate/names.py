"""A real estate's own table and column names, read from a TOML file."""

import tomllib
from pathlib import Path

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from apps.estate.models import EstateModel


class TableNames(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str | None = None
    columns: dict[str, str] = {}


def models_by_table() -> dict[str, list[type[EstateModel]]]:
    tables: dict[str, list[type[EstateModel]]] = {}
    for model in apps.get_app_config("estate").get_models():
        if issubclass(model, EstateModel):
            tables.setdefault(model._meta.db_table, []).append(model)
    return tables


def rename_from(path: Path) -> None:
    """Must run before the first query, since Django caches each field's column."""
    try:
        wanted = TypeAdapter(dict[str, TableNames]).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except (OSError, ValueError, ValidationError) as error:
        raise ImproperlyConfigured(f"ESTATE_NAMES_FILE {path} cannot be used: {error}") from None
    tables = models_by_table()
    for table, names in wanted.items():
        if table not in tables:
            raise ImproperlyConfigured(f"{path}: Tillwatch reads no table called {table!r}.")
        fields = [field for model in tables[table] for field in model._meta.concrete_fields]
        if unknown := names.columns.keys() - {field.attname for field in fields}:
            raise ImproperlyConfigured(f"{path}: Tillwatch reads no column {min(unknown)!r} of {table}.")
        for field in fields:
            field.column = field.db_column = names.columns.get(field.attname, field.attname)
        for model in tables[table]:
            model._meta.db_table = names.table or table
