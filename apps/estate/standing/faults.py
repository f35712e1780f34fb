from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.db.models import Field

from apps.estate.errors import SourceUnavailable
from apps.estate.names import own_name


class Check(StrEnum):
    WORDS = "words"
    UNITS = "units"
    CLOCK = "clock"
    KEYS = "keys"
    EMPTY = "empty"
    FRESHNESS = "freshness"
    # These two are no faults of the source: a question reaches back before its first row.
    UNRECORDED = "unrecorded"
    PARTLY_RECORDED = "partly_recorded"


@dataclass(frozen=True)
class Fault:
    check: Check
    source: str  # the database's alias
    table: str  # by Tillwatch's name, as in the mapping
    text: str  # names the table, and says nothing of any merchant
    column: str = ""
    since: datetime | None = None  # of a source that has stopped: what it says of earlier times holds
    is_database: bool = False  # every table there has stopped
    is_accepted: bool = False  # the mapping says that it is unused, so it is missing and nothing is amiss
    finding: Any = None  # what `estate_check` makes its suggestion from

    @classmethod
    def of(cls, check: Check, subject: Any, text: str, **more: Any) -> "Fault":
        """`subject` is a model or a field. In `text`, {} is its name."""
        model: Any = subject.model if isinstance(subject, Field) else subject
        column = subject.attname if isinstance(subject, Field) else ""
        name = f"{model._meta.db_table}.{subject.column}" if column else model._meta.db_table
        return cls(check, model.source, own_name(model), text.replace("{}", name, 1), column, **more)


class Unsound(SourceUnavailable):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.text)
        self.fault = fault


class Stale(Unsound):
    pass
