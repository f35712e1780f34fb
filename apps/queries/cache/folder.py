"""The cache's files. Each is written whole or not at all, and carries a checksum, so any may be lost or damaged."""

import hmac
import json
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from django.conf import settings

from apps.core import redaction
from apps.estate import mapping
from apps.estate.dialect.memory import estate_in_use
from apps.queries import tables

DRAFT = ".draft"
UNUSED_FOR = 7 * 86400  # seconds, after which a folder goes
DRAFTS_LAST = 3600
WRITTEN_AS: dict[str, Any] = {"store_decimal_as_integer": True, "write_page_checksum": True}
LEAST_FREE_BYTES = 256 * 2**20  # the portal's own database may share the disk


def digest(*parts: object) -> str:
    """Keyed, since a plain checksum of a few rows could be used to guess a card number in them."""
    return hmac.new(settings.SECRET_KEY.encode(), repr(parts).encode(), "sha256").hexdigest()[:16]


@cache
def _code() -> int:
    """Changes with any definition or rule of redaction, so that an upgrade starts afresh."""
    folders = (Path(module.__file__ or "").parent for module in (mapping, redaction))
    sources = [path for folder in (*folders, Path(__file__).parent) for path in sorted(folder.rglob("*.py"))]
    return zlib.crc32(b"".join(path.read_bytes() for path in (*sources, Path(tables.__file__))))


def root() -> Path:
    return Path(settings.TILLWATCH_HOME) / "cache"


class Folder:
    """One extract's pieces, or one table's survey, for this estate as it is now mapped. Raises OSError."""

    def __init__(self, name: str, *identity: object) -> None:
        key = digest(_code(), estate_in_use(), mapping.digest(), settings.TIME_ZONE, *identity)
        self.path = root() / f"{name}-{key}"
        root().mkdir(mode=0o700, exist_ok=True)
        self.path.mkdir(mode=0o700, exist_ok=True)
        self._files = {path.name.partition(".")[0]: path for path in self.path.glob("*.parquet")}
        with suppress(OSError):
            self.path.touch()

    def recall(self, name: str) -> Any:
        """None if it is missing or damaged."""
        with suppress(OSError, ValueError):
            checksum, _, body = (self.path / f"{name}.json").read_bytes().partition(b"\n")
            return json.loads(body) if int(checksum) == zlib.crc32(body) else None
        return None

    def remember(self, name: str, value: Any) -> None:
        body = json.dumps(value).encode()
        self._write(f"{name}.json", b"%d\n%b" % (zlib.crc32(body), body))

    def find(self, name: str) -> "Piece | None":
        if not (path := self._files.get(name)):
            return None
        with suppress(OSError):
            stat = path.stat()
            if (about := _opened(path, stat.st_ctime_ns, stat.st_size)) is not None:
                return Piece(path, about)
            path.unlink()
        return None

    def keep(self, name: str, table: pa.Table, about: Mapping[str, Any]) -> "Piece":
        """In place of any piece of that name."""
        sink = pa.BufferOutputStream()
        table = table.replace_schema_metadata({"about": json.dumps(about)})
        pq.write_table(table, sink, **_encodings(table), **WRITTEN_AS)
        body = sink.getvalue().to_pybytes()
        path = self._write(f"{name}.{zlib.crc32(body):08x}.parquet", body)
        for older in set(self.path.glob(f"{name}.*.parquet")) - {path}:
            older.unlink(missing_ok=True)
        return Piece(path, dict(about))

    def discard(self, is_unwanted: Callable[[str], bool]) -> None:
        for name in list(filter(is_unwanted, self._files)):
            self._files.pop(name).unlink(missing_ok=True)

    def discard_old(self) -> None:
        """For pieces that are soon made again, and whose rows the estate may have purged."""
        self.discard(lambda name: time.time() - self._files[name].stat().st_mtime > UNUSED_FOR)

    def require_room(self) -> None:
        if shutil.disk_usage(self.path).free < LEAST_FREE_BYTES:
            raise OSError("The disk is nearly full.")

    def _write(self, name: str, body: bytes) -> Path:
        self.require_room()
        draft = self.path / f"{uuid.uuid4().hex}{DRAFT}"
        try:
            draft.write_bytes(body)
            return draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)


def _encodings(table: pa.Table) -> dict[str, Any]:
    """Numbers and repeated texts are packed, and not compressed as well, which would double the time to read them."""
    packed = {tables.STORED_AS[kind] for kind in (int, datetime, Decimal)}
    numbers = [field.name for field in table.schema if field.type in packed]
    repeating = [name for name in table.column_names if _repeats(table[name])]
    return {
        "use_dictionary": repeating,
        "column_encoding": dict.fromkeys(numbers, "DELTA_BINARY_PACKED"),
        "compression": {name: "none" if name in (*numbers, *repeating) else "lz4" for name in table.column_names},
    }


def _repeats(column: pa.ChunkedArray) -> bool:
    """A dictionary of values that mostly differ only slows the reading."""
    return pa.types.is_string(column.type) and 3 * len(column.unique()) < 2 * len(column)


class Piece(NamedTuple):
    path: Path
    about: dict[str, Any]  # what it was made from


@lru_cache(maxsize=20_000)
def _opened(path: Path, *_version: int) -> dict[str, Any] | None:
    """DuckDB verifies no checksum, and would read a damaged page as other values."""
    body = path.read_bytes()
    if not path.name.endswith(f".{zlib.crc32(body):08x}.parquet"):
        return None
    about: dict[str, Any] = json.loads(pq.read_schema(pa.BufferReader(body)).metadata[b"about"])
    return about


@lru_cache(maxsize=20_000)
def constants_of(path: Path) -> frozenset[tuple[str, str | None]]:
    """Its columns that hold one text, or nothing, in every row."""
    about = pq.read_metadata(path)
    found: set[tuple[str, str | None]] = set()
    for column in map(about.row_group(0).column, range(about.num_columns)) if about.num_row_groups == 1 else ():
        if (seen := column.statistics) is None:
            continue
        if seen.null_count == about.num_rows:
            found.add((column.path_in_schema, None))
        elif column.physical_type == "BYTE_ARRAY" and seen.has_min_max and not seen.null_count and seen.min == seen.max:
            found.add((column.path_in_schema, seen.min))
    return frozenset(found)


def tidy() -> None:
    """Removes what an older mapping or release left, and the drafts of a process that was killed."""
    for folder in root().glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > UNUSED_FOR:
                shutil.rmtree(folder)
            for draft in folder.glob(f"*{DRAFT}"):
                if time.time() - draft.stat().st_mtime > DRAFTS_LAST:
                    draft.unlink()
