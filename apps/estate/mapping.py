"""A real estate's own names, words, zones and units, read from the TOML file that ESTATE_NAMES_FILE names."""

import hashlib
import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, TypeAdapter, ValidationError

from apps.core import wording
from apps.estate.dialect import currency, memory, zones
from apps.estate.dialect.fields import NO_WORD, Amount, Flag, Moment, Stored, Word, folded
from apps.estate.models import EstateModel
from apps.estate.names import models_by_own_name, own_name

# Django quotes a name but does not escape it.
Name = Annotated[str, StringConstraints(pattern=r"^[\w$ -]{1,64}$")]
OneWord = Annotated[str, StringConstraints(pattern=r"^[^\\%\x00-\x1f]{0,64}$")]
Words = Annotated[
    list[Annotated[OneWord, BeforeValidator(lambda word: str(word) if isinstance(word, int) else word)]],
    BeforeValidator(lambda words: words if isinstance(words, list) else [words]),
]


class TableMapping(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    table: Name | None = None
    columns: dict[str, Name] = {}
    values: dict[str, dict[OneWord, Words]] = {}  # by column, our word = theirs
    time_zone: str = "UTC"
    minor_units: list[str] = []
    unused: bool | list[str] = False  # the table, or these columns, which the owner knows are never written
    trust: list[Literal["words", "units", "clock", "keys", "freshness"]] = []  # checks that the owner overrules


Mapping = dict[str, TableMapping]

_in_force: Mapping = {}


def load(path: Path) -> None:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise ImproperlyConfigured(f"ESTATE_NAMES_FILE {path} cannot be used: {error}") from None
    apply(text, str(path))


def apply(text: str, origin: str = "The mapping") -> None:
    """In place of the mapping in force. A faulty one changes nothing."""
    try:
        wanted = TypeAdapter(Mapping).validate_python(tomllib.loads(text))
    except ValidationError as error:
        problem = error.errors()[0]
        raise ImproperlyConfigured(f"{origin}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
    except (ValueError, RecursionError) as error:
        raise ImproperlyConfigured(f"{origin} cannot be used: {error}") from None
    tables = models_by_own_name()
    for table, mapping in wanted.items():
        try:
            _check(table, mapping, tables.get(table, []))
        except ValueError as error:
            raise ImproperlyConfigured(f"{origin}: {error}.") from None
    for table in wanted.keys() | _in_force.keys():
        for model in tables[table]:
            _impose(wanted.get(table) or TableMapping(), model)
    _in_force.clear()
    _in_force.update(wanted)
    memory.forget()


def in_force() -> dict[str, dict[str, Any]]:
    return {table: mapping.model_dump(exclude_defaults=True) for table, mapping in _in_force.items()}


def of(model: type[EstateModel]) -> TableMapping | None:
    return _in_force.get(own_name(model))


def digest() -> str:
    """Changes whenever the same stored rows might be read as other values, so a copy of them can be keyed by it."""
    settled = in_force(), currency.settlement_currency(), currency.decimals()
    return hashlib.sha256(json.dumps(settled, sort_keys=True).encode()).hexdigest()[:16]


def _check(table: str, mapping: TableMapping, models: list[type[EstateModel]]) -> None:
    if not models:
        raise ValueError(f"Tillwatch reads no table called {table!r}")
    fields = {field.attname: field for model in models for field in model._meta.concrete_fields}
    unused = mapping.unused if isinstance(mapping.unused, list) else []
    if unknown := {*mapping.columns, *mapping.values, *mapping.minor_units, *unused} - fields.keys():
        raise ValueError(f"Tillwatch reads no column {min(unknown)!r} of {table}")
    for name in (*mapping.values, *mapping.minor_units):
        if getattr(fields[name], "is_optional", False) and name not in mapping.columns:
            raise ValueError(f"{table}.{name} is read only if columns.{name} names its column")
    if others := [name for name in mapping.minor_units if not isinstance(fields[name], Amount)]:
        raise ValueError(f"{table}.minor_units: {others[0]} is no amount")
    for name, words in mapping.values.items():
        _check_words(f"{table}.values.{name}", fields[name], words)
    try:
        zones.zone_named(mapping.time_zone)
    except ValueError as error:
        raise ValueError(f"{table}.time_zone: {error}") from None


def _check_words(where: str, field: Any, words: dict[str, list[str]]) -> None:
    if not isinstance(field, Word | Flag):
        raise ValueError(f"{where}: Tillwatch gives no meaning to this column's words")
    ours = [*field.words, *([NO_WORD] if field.null else [])]
    if not field.is_open and (strange := [word for word in words if word.lower() not in map(str.lower, ours)]):
        raise ValueError(f"{where}: {strange[0]!r} is not one of Tillwatch's words, which are {wording.listed(ours)}")
    meanings = Counter(word for theirs in words.values() for word in set(map(folded, theirs)))
    if twice := [word for word, count in meanings.items() if count > 1]:
        raise ValueError(f"{where}: {twice[0]!r} is given two meanings")


def _impose(mapping: TableMapping, model: type[EstateModel]) -> None:
    model._meta.db_table = mapping.table or own_name(model)
    for field in model._meta.concrete_fields:
        name = field.attname
        field.column = field.db_column = mapping.columns.get(name, name)
        vars(field).pop("cached_col", None)
        if isinstance(field, Stored):
            field.is_named = name in mapping.columns
        if isinstance(field, Word | Flag):
            field.translate(mapping.values.get(name, {}))
        elif isinstance(field, Moment):
            field.zone = zones.zone_named(mapping.time_zone)
        elif isinstance(field, Amount):
            field.in_minor_units = name in mapping.minor_units
