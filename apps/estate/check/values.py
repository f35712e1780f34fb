"""What the estate's values show: every check that runs by itself, and a longer search for unknown words."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from apps.estate import standing
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.names import models_by_own_name, own_name
from apps.estate.standing import Check, Fault
from apps.estate.standing.freshness import STREAMS, is_with_the_tms
from apps.estate.standing.words import unknown_words

ROWS_READ_FOR_WORDS = 1_000_000


class Problem(BaseModel):
    """`table` and `column` are Tillwatch's own names."""

    check: Check
    table: str
    column: str | None
    text: str
    since: datetime | None
    also: list[str]  # other tables that have stopped with it

    @classmethod
    def of(cls, fault: Fault) -> "Problem":
        is_tms = fault.is_database and fault.source == "tms"
        also = [own_name(model) for model in STREAMS if is_tms and is_with_the_tms(model)]
        column = fault.column or None
        return cls(check=fault.check, table=fault.table, column=column, text=fault.text, since=fault.since, also=also)


def faults_in_values() -> list[Fault]:
    """Here even one row with an unknown word is a fault, since the owner can say what it means."""
    words = [fault for model, *_ in models_by_own_name().values() for fault in _all_unknown_words(model)]
    told = {(fault.table, fault.column) for fault in words}
    return words + [f for f in standing.faults() if f.check is not Check.WORDS or (f.table, f.column) not in told]


def _all_unknown_words(model: Any) -> list[Fault]:
    faults: list[Fault] = []
    for field in model._meta.concrete_fields:
        with suppress(SourceUnavailable), explaining_failures(), standing.unchecked():
            faults += filter(None, [unknown_words(field, ROWS_READ_FOR_WORDS, strays_too=True)])
    return faults
