"""What a dataset is. Its domain declares it once, and the parser's words, the pickers and the docs derive from it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from typing import Any

from apps.core import manifests, wording
from apps.queries.query import BadQuery, Filter, Span

TERMINALS, MERCHANTS = "terminals", "merchants"
KEYS = {TERMINALS: "serial_number", MERCHANTS: "mid"}  # by which every other dataset reaches these two
CURRENCY = "currency"  # the field that a dataset with money has

Words = tuple[str, ...]


class Type(StrEnum):
    TEXT = "text"
    WHOLE = "whole"
    NUMBER = "number"
    MONEY = "money"
    RATE = "rate"  # in percent
    FLAG = "flag"
    TIME = "time"
    DAY = "day"


NUMERIC = (Type.WHOLE, Type.NUMBER, Type.MONEY, Type.RATE)


class Aggregate(StrEnum):
    COUNT = "count"
    DISTINCT = "distinct"
    SUM = "sum"
    AVG = "avg"
    MIN = "min"
    MAX = "max"
    RATE = "rate"


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    meaning: str
    words: Words = ()  # beside its name; a flag's are what people call the rows for which it holds
    values: Mapping[str, Words] = field(default_factory=dict)  # our own words, each with what people say for it
    unit: str = ""
    is_dimension: bool = False  # it has few enough values to pick from, and other datasets reach it
    link: str = ""  # the kind of page that a cell leads to: terminal, merchant, payment, incident, ...
    shown_with: str = ""  # the field that names it in a group, as a merchant's name does its MID
    formula: str = ""  # DuckDB SQL on the stored fields and `$now`, for what time alone changes


@dataclass(frozen=True)
class Measure:
    """Over the rows for which `where` holds. A rate is their share of those for which `among` holds."""

    name: str
    aggregate: Aggregate
    meaning: str
    words: Words = ()
    field: str = ""
    where: Sequence[Filter] = ()
    among: Sequence[Filter] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    name: str
    noun: tuple[str, str]  # for one row, and for several
    meaning: str
    words: Words = ()
    fields: Sequence[Field]
    measures: Sequence[Measure] = ()
    time: str = ""  # the field that a window applies to
    shown: Sequence[str]  # a list's usual columns
    rows: Callable[[Span], Iterable[Sequence[Any]]]  # from the facts: each stored field, in order, within the scope

    @cached_property
    def own(self) -> dict[str, Field]:
        return {each.name: each for each in self.fields}

    @cached_property
    def stored(self) -> list[Field]:
        return [each for each in self.fields if not each.formula]

    @cached_property
    def reach(self) -> dict[str, tuple["Dataset", Field]]:
        """Every field that a query may name, with the dataset that holds it. Its own come first."""
        found = {each.name: (self, each) for each in self.fields}
        for name, key in KEYS.items():
            if key in found and name != self.name and (other := all_datasets().get(name)):
                shared = [each for each in other.fields if each.is_dimension or each.name in KEYS.values()]
                named = [other.own[each.shown_with] for each in other.fields if each.shown_with in other.own]
                found |= {each.name: (other, each) for each in (*shared, *named) if each.name not in found}
        return found

    def field_named(self, name: str) -> Field:
        if name not in self.reach:
            raise BadQuery(f"{self.name} has no field {name!r}. It has {wording.listed(self.reach)}.")
        return self.reach[name][1]

    def measure_named(self, name: str) -> Measure:
        if declared := next((each for each in self.measures if each.name == name), None):
            return declared
        if name == Aggregate.COUNT:
            return Measure(name, Aggregate.COUNT, f"How many {self.noun[1]}.")
        how, _, of = name.partition(":")
        if how not in _TYPES_FOR or not of:
            known = wording.listed(["count", *(each.name for each in self.measures)])
            raise BadQuery(f"{self.name} has no measure {name!r}. It has {known}, and ones such as sum:FIELD.")
        if self.field_named(of).type not in _TYPES_FOR[how]:
            raise BadQuery(f"There is no {how} of {of}, which is of the type {self.field_named(of).type}.")
        return Measure(name, Aggregate(how), f"The {how} of {of}.", field=of)

    def type_of(self, measure: Measure) -> Type:
        if measure.aggregate in (Aggregate.COUNT, Aggregate.DISTINCT):
            return Type.WHOLE
        if measure.aggregate is Aggregate.RATE:
            return Type.RATE
        kind = self.field_named(measure.field).type
        return Type.NUMBER if (measure.aggregate, kind) == (Aggregate.AVG, Type.WHOLE) else kind


_ORDERED = (*NUMERIC, Type.TIME, Type.DAY)
_TYPES_FOR = {"distinct": tuple(Type), "sum": NUMERIC, "avg": NUMERIC, "min": _ORDERED, "max": _ORDERED}


@cache
def all_datasets() -> dict[str, Dataset]:
    return manifests.by_name(manifests.declared("datasets", Dataset))


def dataset_named(name: str) -> Dataset:
    if name not in all_datasets():
        raise BadQuery(f"There is no dataset called {name!r}. There are {wording.listed(all_datasets())}.")
    return all_datasets()[name]
