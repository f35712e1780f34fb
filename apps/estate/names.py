"""A real estate's own table and column names, read from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError

from apps.estate.models import EstateModel

# Django quotes a name but does not escape it.
Name = Annotated[str, StringConstraints(pattern=r"^[\w$ -]{1,64}$")]


class TableNames(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    table: Name | None = None
    columns: dict[str, Name] = {}


def models_by_own_name() -> dict[str, list[type[EstateModel]]]:
    """By Tillwatch's name for each table, whatever this estate calls it."""
    tables: dict[str, list[type[EstateModel]]] = {}
    for model in apps.get_app_config("estate").get_models():
        if issubclass(model, EstateModel):
            tables.setdefault(model._meta.original_attrs["db_table"], []).append(model)
    return tables


def models_by_table() -> dict[str, list[type[EstateModel]]]:
    return {models[0]._meta.db_table: models for models in models_by_own_name().values()}


def rename_from(path: Path) -> None:
    """Must run before the first query, since Django caches each field's column."""
    try:
        wanted = TypeAdapter(dict[str, TableNames]).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        problem = error.errors()[0]
        raise ImproperlyConfigured(f"{path}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise ImproperlyConfigured(f"ESTATE_NAMES_FILE {path} cannot be used: {error}") from None
    tables = models_by_own_name()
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
