"""Columns that estates store each in their own way. A query sees only clean values, whatever is stored.

`clean_sql` is the SQL that turns the stored value into ours. It would hide the column from its index, so a field also
turns what is sought into the forms in which it may be stored. `dialect.compiler` uses the one or the other.
"""

from collections.abc import Callable, Iterable, Mapping
from datetime import tzinfo
from decimal import Decimal
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar

from django.apps import apps
from django.db import models

from apps.estate.dialect import currency, zones
from apps.estate.dialect.memory import remembered
from apps.estate.dialect.samples import ROWS_READ_FOR_WORDS, quoted, sample_of, stored_words
from apps.estate.dialect.spelling import Case, Spelling, case_of
from apps.estate.errors import SourceUnavailable, explaining_failures

Set = TypeVar("Set", contravariant=True)
Get = TypeVar("Get", covariant=True)

if not TYPE_CHECKING:  # Django's fields are generic only in their stubs
    models.Field.__class_getitem__ = classmethod(lambda cls, _: cls)

NO_WORD = "none"  # in a mapping, the words that stand for null
NO_NAME = ("", "unknown", "n/a", "null", "-", "--", "?")


class Stored:
    is_sampled = True
    is_optional = False  # our schema lacks it, so it is null unless the mapping names its column
    is_named = False

    def clean_sql(self, stored: str, vendor: str) -> str:
        return stored


class Word(Stored, models.CharField[Set, Get]):
    """One of `words`. If it `is_open`, there are others too, which Tillwatch shows but gives no meaning."""

    def __init__(self, words: str = "", *, is_open: bool = False, is_optional: bool = False, **options: Any) -> None:
        options.setdefault("max_length", 16)
        super().__init__(**options)
        self.words, self.is_open, self.is_optional = tuple(words.split()), is_open, is_optional
        self.translate({})

    def translate(self, theirs: Mapping[str, Iterable[str]]) -> None:
        self.ours: dict[str, str | None] = {word.lower(): word for word in self.words}
        for word, others in theirs.items():
            meaning = None if word == NO_WORD else next((w for w in self.words if w.lower() == word.lower()), word)
            self.ours |= dict.fromkeys(map(folded, others), meaning)

    def meaning(self, stored: Any) -> str | None:
        return None if stored is None else self.ours.get(folded(stored), folded(stored))

    def is_known(self, stored: Any) -> bool:
        return stored is None or folded(stored) in self.ours or not folded(stored)

    def clean_sql(self, stored: str, vendor: str) -> str:
        word = f"LOWER(TRIM({stored}))"
        changed = {theirs: ours for theirs, ours in self.ours.items() if theirs != ours}
        sql = _case(word, changed | ({"": None} if self.null else {}), word)
        # Most rows need no folding. MySQL takes a numeric column's 0 to equal any word, so there all are folded.
        return _case(stored, {word: self.meaning(word) for word in self.words}, sql) if vendor == "sqlite" else sql

    def stored_forms(self, wanted: Iterable[Any]) -> list[Any]:
        words, seen = {folded(word) for word in wanted}, stored_words(self, ROWS_READ_FOR_WORDS)
        forms = set(seen)
        if all(isinstance(one, str | None) for one in seen):
            forms |= {form for word in (*self.ours, *words) for form in (word, word.upper(), word.capitalize())}
        return sorted(
            (form for form in forms if (ours := self.meaning(form)) is not None and folded(ours) in words), key=str
        )


class Flag(Stored, models.BooleanField[Set, Get]):
    words, is_open = ("true", "false"), False
    ours: Mapping[str, str] = {}

    def translate(self, theirs: Mapping[str, Iterable[str]]) -> None:
        self.ours = {folded(other): word.lower() for word, others in theirs.items() for other in others}

    def meaning(self, stored: Any) -> str | None:
        return self.ours.get(folded(stored)) or {"1": "true", "0": "false"}.get(folded(stored))

    def is_known(self, stored: Any) -> bool:
        return stored is None or self.meaning(stored) is not None

    def clean_sql(self, stored: str, vendor: str) -> str:
        truths = [_literal(word) for word in ("1", *self.ours) if self.meaning(word) == "true"]
        return f"(LOWER(TRIM({stored})) IN ({', '.join(truths) or 'NULL'}))" if self.ours else stored


class Of(Enum):
    """What a key names, and the register whose letter case it is handed up in."""

    SERIAL = "Terminal", "serial_number"
    TID = "AcquirerTerminal", "tid"
    MID = "AcquirerMerchant", "mid"
    PAYMENT = "", "an RRN, an auth code, a STAN or an invoice, in upper case"
    FREE_TEXT = "", "only trimmed"


class Key(Stored, models.CharField[Set, Get]):
    """Handed up without padding, and in one letter case for all tables."""

    def __init__(self, of: Of = Of.PAYMENT, **options: Any) -> None:
        super().__init__(**options)
        self.of = of

    @property
    def spelling(self) -> Spelling:
        return _spelling_of(self)

    def clean_sql(self, stored: str, vendor: str) -> str:
        return stored if self.spelling.is_plain else self.spelling.clean_sql(stored)

    def tidy(self, stored: str) -> str:
        """As `clean_sql`, but also for the rare row, where no index is at stake: ISO 8583 pads a short auth code."""
        return f"UPPER(TRIM({stored}))" if self.of is Of.PAYMENT else self.spelling.clean_sql(stored)

    def stored_forms(self, wanted: Iterable[Any]) -> list[Any]:
        spelling, width = self.spelling, self.max_length or 0
        if spelling.is_plain and self.of in (Of.SERIAL, Of.FREE_TEXT):
            return list(wanted)
        forms: list[str] = []
        for key in map(str, wanted):
            if spelling.is_plain and len(key) == width and key.isdigit():
                forms.append(key)
            else:
                forms += sorted({*spelling.forms(key.strip(" ")), key.ljust(width)})
        return forms


class Label(Stored, models.CharField[Set, Get]):
    """A name such as an area or a version. Handed up without padding and in one spelling, and null if it is no name.

    With `as_terminals_have_it`, that spelling is the one in the terminals' column of the same name.
    """

    def __init__(self, *, as_terminals_have_it: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.as_terminals_have_it = as_terminals_have_it

    def clean_sql(self, stored: str, vendor: str) -> str:
        if (respelt := _respellings(self)) is None:
            return stored
        return _case(f"TRIM({stored})", respelt, f"TRIM({stored})")


class Moment(Stored, models.DateTimeField[Set, Get]):
    """Handed up in UTC."""

    zone: tzinfo | None = None

    def clean_sql(self, stored: str, vendor: str) -> str:
        return zones.in_utc(stored, self.zone, vendor) if self.zone else stored


class Amount(Stored, models.DecimalField[Set, Get]):
    """Handed up in major units, with two decimals, or with three on an estate that has them."""

    in_minor_units = False

    def __init__(self, *, is_optional: bool = False, **options: Any) -> None:
        options |= {"max_digits": 18, "decimal_places": currency.MOST_DECIMALS}
        super().__init__(**options)
        self.is_optional = is_optional

    def clean_sql(self, stored: str, vendor: str) -> str:
        if not self.in_minor_units:
            return stored
        major = f"({stored} / {self._minor_in_major(stored)})"
        return f"CAST({major} AS NUMERIC)" if vendor == "sqlite" else major  # or SQLite compares it as text

    def get_db_converters(self, connection: Any) -> list[Callable[..., Decimal | None]]:
        unit = currency.as_amount(0)
        return [lambda value, *_: None if value is None else Decimal(value).quantize(unit)]

    def _minor_in_major(self, stored: str) -> str:
        """The switch's amounts are each in the currency of their own row."""
        usual = f"{10 ** currency.exponent_of(currency.settlement_currency())}.0"
        if "currency_code" not in sample_of(self.model):
            return usual
        code = f"UPPER(TRIM({stored.removesuffix(quoted(self))}{quoted(self.model._meta.get_field('currency_code'))}))"
        choices = [
            f"WHEN {code} IN ({', '.join(map(_literal, sorted(codes)))}) THEN {10**exponent}.0"
            for exponent, codes in currency.codes_by_exponent().items()
        ]
        return f"CASE WHEN COALESCE({code}, '') = '' THEN {usual} {' '.join(choices)} ELSE 100.0 END"


class CurrencyCode(Stored, models.CharField[Set, Get]):
    """ISO 4217, as a number or as letters."""


def folded(stored: Any) -> str:
    return str(int(stored) if isinstance(stored, bool) else stored).strip(" ").lower()


@remembered
def _spelling_of(key: Key[Any, Any]) -> Spelling:
    stored = sample_of(key.model).get(key.attname, ())
    has_letters = any(isinstance(one, str) and one.upper() != one.lower() for one in stored)
    return Spelling.of(stored, _case_in_register(key.of) if has_letters else "")


@remembered
def _respellings(label: Label[Any, Any]) -> dict[str, str | None] | None:
    """From each trimmed value that is not ours to the one that is. None if the column is clean as it stands."""
    stored = {one for one in sample_of(label.model).get(label.attname, ()) if isinstance(one, str)}
    names = {one.strip(" ") for one in stored}
    # Of a name's spellings, one in mixed case is most likely as it was meant.
    registered = _in_register("Terminal", label.attname) if label.as_terminals_have_it else None
    spellings = sorted(registered or names, key=lambda name: (name.islower(), name.isupper(), name))
    ours: dict[str, str | None] = {folded(name): name for name in reversed(spellings)}
    ours |= dict.fromkeys(NO_NAME if label.null else ())
    respelt = {name: ours.get(folded(name), name) for name in sorted(names) if not set(name) & set("\\%{}")}
    respelt = {theirs: name for theirs, name in respelt.items() if name != theirs}
    return respelt if respelt or names != stored else None


def _case_in_register(of: Of) -> Case:
    register, column = of.value
    if not register:
        return "UPPER" if of is Of.PAYMENT else ""
    return "" if (keys := _in_register(register, column)) is None else case_of(keys)


def _in_register(register: str, column: str) -> list[str] | None:
    """Some of its values. None if it cannot be read."""
    try:
        with explaining_failures():
            return [str(one).strip(" ") for one in sample_of(apps.get_model("estate", register)).get(column, ()) if one]
    except SourceUnavailable:
        return None


def _case(subject: str, outcomes: Mapping[str, str | None], otherwise: str) -> str:
    choices = " ".join(f"WHEN {_literal(given)} THEN {_literal(outcome)}" for given, outcome in outcomes.items())
    return f"CASE {subject} {choices} ELSE {otherwise} END" if choices else otherwise


def _literal(word: str | None) -> str:
    """The mapping admits no backslash and no percent sign."""
    return "NULL" if word is None else "'{}'".format(word.replace("'", "''"))
