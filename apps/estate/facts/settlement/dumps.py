"""Which of a day's dump files counts. The timeline and a trace both ask here."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol, TypeVar

from apps.core import clock


class DumpFile(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def parsed_at(self) -> datetime | None: ...
    @property
    def row_count(self) -> int | None: ...


File = TypeVar("File", bound=DumpFile)


def is_parsed(file: DumpFile) -> bool:
    return file.status == "parsed" and not (file.parsed_at and file.parsed_at > clock.now())


def whole_files(files: Sequence[File]) -> list[File]:
    """Those parsed, less any that was cut short: it has under half the rows of another copy that did not fail."""
    most_rows = max((file.row_count or 0 for file in files if file.status != "failed"), default=0)
    return [file for file in files if is_parsed(file) and (file.row_count is None or 2 * file.row_count >= most_rows)]
