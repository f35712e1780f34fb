"""What a dataset is. Its domain declares it once, and the parser's words, the pickers and the docs derive from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property

from apps.core import manifests, wording
from apps.estate.facts.extracts.shapes import Extract
from apps.queries.query import BadQuery, Filter

TERMINALS, MERCHANTS = "terminals", "merchants"
KEYS = {TERMINALS: "serial_number", MERCHANTS: "mid"}  # by which every other dataset reaches these two
CURRENCY = "currency"  # the field that a dataset with money has

IDENTIFIERS = frozenset({*KEYS.values(), "tid", "rrn"})  # from the estate's own columns for them, so never masked
ADJECTIVE = "{}"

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
class Join:
    """Where a field comes from, if not from the dataset's own rows. It is read only by queries that name the field."""

    rows: Extract  # at most one for each value of `on`
    on: str  # a field of the dataset, and a column of these rows


@dataclass(frozen=True)
class Field:
    name: str
    type: Type
    meaning: str
    words: Words = ()  # beside its name; a flag's are what people call the rows for which it holds
    values: Mapping[str, Words] = field(default_factory=dict)  # our own words, each with what people say for it
    is_open: bool = False  # it takes other values too
    needs_label: Words = ()  # values that are too common a word to stand alone, as "high" and "sent" are
    is_quoted: bool = False  # people quote what the estate stores in it
    unit: str = ""
    is_dimension: bool = False  # it has few enough values to pick from, and other datasets reach it
    link: str = ""  # the kind of page that a cell leads to: terminal, merchant, payment, incident, ...
    shown_with: str = ""  # the field that names it in a group, as a merchant's name does its MID
    via: Join | None = None
    is_key: bool = False  # a number that names something, and counts nothing
    is_good: bool = False  # more of it is better
    label: str = ""  # if its name, with spaces, will not do
    told: str = ""  # how a sentence gives its value, as in "in {}"; ADJECTIVE puts it before the noun

    @property
    def said(self) -> str:
        return self.label or self.name.replace("_", " ")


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
    parts: Sequence[str] = ()  # measures that add up to it, and that are given beside a total that stands alone
    is_good: bool = False  # more of it is better
    label: str = ""  # if its name, with spaces, will not do

    @property
    def said(self) -> str:
        return self.label or self.name.replace("_", " ")


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    name: str
    noun: tuple[str, str]  # for one row, and for several
    meaning: str
    words: Words = ()
    fields: Sequence[Field]
    measures: Sequence[Measure] = ()
    time: str = ""  # the field that a window applies to
    added: str = ""  # the field that "the newest" asks for, where rows have no time
    length: str = ""  # the field that "how long" and "the longest" ask for
    conditions: Mapping[str, Filter] = field(default_factory=dict)  # by the phrases that say them: "low battery"
    assumed: Sequence[Filter] = ()  # what a question in words means unless it says otherwise; a typed query has none
    is_minor: bool = False  # a question is about it only if it says so, by a noun, a measure or a whole phrase
    needs_words: str = ""  # what a question must speak of, where the nouns are as common as "change"
    opposite_words: Words = ()  # said of a terminal or a merchant that has none of its rows
    loose_words: Words = ()  # said of its rows, but not enough to pick it from other datasets
    assumed_unless: Words = ()  # other fields whose mention lifts `assumed`
    kept_warm: bool = False  # it grows large, so the cache is filled before anyone asks
    looks_ahead: bool = False  # rows later than the clock count too, as deadlines do
    shown: Sequence[str]  # a list's usual columns; the first names the row
    rows: Extract  # from the facts, with a column for each field that has no `via`

    @cached_property
    def own(self) -> dict[str, Field]:
        return {each.name: each for each in self.fields}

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
            return Measure(name, Aggregate.COUNT, f"How many {self.noun[1]}.", label=self.noun[1])
        how, _, of = name.partition(":")
        if how not in _TYPES_FOR or not of:
            known = wording.listed(["count", *(each.name for each in self.measures)])
            raise BadQuery(f"{self.name} has no measure {name!r}. It has {known}, and ones such as sum:FIELD.")
        if self.field_named(of).type not in _TYPES_FOR[how]:
            raise BadQuery(f"There is no {how} of {of}, which is of the type {self.field_named(of).type}.")
        is_time = self.field_named(of).type in (Type.TIME, Type.DAY)
        said = self.field_named(of).said
        label = (_OF_TIMES if is_time else _SAID)[how].format(wording.plural_of(said) if how == "distinct" else said)
        return Measure(name, Aggregate(how), f"The {label}.", field=of, label=label)

    def type_of(self, measure: Measure) -> Type:
        if measure.aggregate in (Aggregate.COUNT, Aggregate.DISTINCT):
            return Type.WHOLE
        if measure.aggregate is Aggregate.RATE:
            return Type.RATE
        kind = self.field_named(measure.field).type
        return Type.NUMBER if (measure.aggregate, kind) == (Aggregate.AVG, Type.WHOLE) else kind


_ORDERED = (*NUMERIC, Type.TIME, Type.DAY)
_TYPES_FOR = {"distinct": tuple(Type), "sum": NUMERIC, "avg": NUMERIC, "min": _ORDERED, "max": _ORDERED}
_SAID = {"distinct": "distinct {}", "sum": "total {}", "avg": "average {}", "min": "lowest {}", "max": "highest {}"}
_OF_TIMES = _SAID | {"min": "earliest {}", "max": "latest {}"}


def where(**values: bool | str | tuple[str, ...]) -> tuple[Filter, ...]:
    """For a measure: each of these fields has this value, or one of these."""
    return tuple(
        Filter(field=name, values=[*each] if isinstance(each, tuple) else [each]) for name, each in values.items()
    )


@cache
def all_datasets() -> dict[str, Dataset]:
    return manifests.by_name(manifests.declared("datasets", Dataset))


def dataset_named(name: str) -> Dataset:
    if name not in all_datasets():
        raise BadQuery(f"There is no dataset called {name!r}. There are {wording.listed(all_datasets())}.")
    return all_datasets()[name]
