"""How well the segment search does on labelled cases. Only an exact match counts."""

import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from apps.analysis.counts_file import Columns, read_cells
from apps.analysis.segment_search import Tuning, search
from apps.analysis.segments import Cell
from apps.core.spreadsheets import UnreadableTable

TUNINGS = [Tuning(*values) for values in product((0, 0.0001, 0.001, 0.01), (0.1, 0.2, 0.4), (0.05, 0.15, 0.3))]


class Label(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    file: str
    at: str | None = None
    segments: list[dict[str, str]]


class Score(BaseModel):
    cases: int
    right: int
    wrong: int
    missed: int
    f1: float
    cross_validated_f1: float = Field(description="each case under the tuning that does best on all the others")
    seconds_per_case: float


@dataclass
class _Case:
    cells: list[Cell]
    attributes: list[str]
    segments: list[dict[str, str]]

    def marks(self, tuning: Tuning) -> tuple[int, int, int]:
        """Right, wrong and missed."""
        found = search(self.cells, self.attributes, tuning)
        right = sum(segment.attributes in self.segments for segment in found)
        return right, len(found) - right, len(self.segments) - right


def score(labels: Path, columns: Columns) -> Score:
    """`labels` lists each case's file, beside it, with its time and its true segments. Raises UnreadableTable."""
    cases = [_case(labels.parent, label, columns) for label in _labels(labels)]
    started = time.perf_counter()
    marks = np.array([case.marks(Tuning()) for case in cases]).sum(axis=0)
    seconds = time.perf_counter() - started

    by_case = np.array([[case.marks(tuning) for tuning in TUNINGS] for case in cases])
    chosen = _f1(by_case.sum(axis=0) - by_case).argmax(axis=1)
    held_out = by_case[np.arange(len(cases)), chosen].sum(axis=0)
    return Score(
        cases=len(cases),
        right=marks[0],
        wrong=marks[1],
        missed=marks[2],
        f1=round(_f1(marks).item(), 3),
        cross_validated_f1=round(_f1(held_out).item(), 3),
        seconds_per_case=round(seconds / len(cases), 4),
    )


def _f1(marks: NDArray[np.int64]) -> NDArray[np.float64]:
    right, wrong, missed = np.moveaxis(marks, -1, 0)
    return np.asarray(2 * right / np.maximum(2 * right + wrong + missed, 1))


def _labels(path: Path) -> list[Label]:
    try:
        labels = TypeAdapter(list[Label]).validate_json(path.read_bytes())
    except OSError as error:
        raise UnreadableTable(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError:
        raise UnreadableTable(f'{path} must be a JSON list of {{"file", "at", "segments"}}.') from None
    if not labels:
        raise UnreadableTable(f"{path} lists no case.")
    return labels


def _case(folder: Path, label: Label, columns: Columns) -> _Case:
    try:
        return _Case(*read_cells(folder / label.file, columns, label.at if columns.time else None), label.segments)
    except UnreadableTable as problem:
        raise UnreadableTable(f"{label.file}: {problem}") from None
