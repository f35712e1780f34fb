"""Answered disputes as JSON Lines, CSV and text."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby

from apps.core import wording
from apps.core.spreadsheets import csv_cell
from apps.domains.payments.disputes.answers import Answer, Disputes, distinct
from apps.estate.facts.tracing.findings import Hop, State

ADDED_COLUMNS = ["cause", "first_break", "status", "message", "traced_rrn"]


def as_json_lines(disputes: Disputes) -> Iterator[str]:
    for line, cells, answer, sheet in disputes.rows:
        verdict = {"status": answer.status, "cause": answer.cause, "first_break": answer.first_break}
        told = {"hops": _hops(answer.states), "message": answer.message, "rrn": answer.rrn}
        yield json.dumps({"line": line} | ({"sheet": sheet} if sheet else {}) | verdict | told | {"cells": cells})


@cache
def _hops(states: tuple[State, ...]) -> list[dict[str, str]]:
    return [{"hop": hop.value, "state": state.value} for hop, state in zip(Hop, states, strict=False)]


def as_csv(header: list[str], rows: Iterable[tuple[Iterable[str], Answer]]) -> str:
    """The file's own cells, then the answer. The added columns keep their names even if the file has them too."""
    own_names = distinct(ADDED_COLUMNS + header)[len(ADDED_COLUMNS) :]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(csv_cell, own_names + ADDED_COLUMNS))
    for cells, answer in rows:
        added = answer.cause, answer.first_break, answer.status, answer.message, answer.rrn
        writer.writerow(map(csv_cell, (*cells, *added)))
    return text.getvalue()


def as_text_lines(disputes: Disputes) -> Iterator[str]:
    yield f"{'Line':>6}  {'RRN':12}  {'Cause':22}  What happened"
    for sheet, rows in groupby(disputes.rows, lambda row: row.sheet):
        if sheet:
            yield f'Sheet "{sheet}"'
        for line, _, answer, _ in rows:
            yield f"{line:>6}  {answer.rrn or '':12}  {answer.outcome:22}  {answer.message}"


def tally(disputes: Disputes) -> str:
    counts = ", ".join(f"{number:,} {outcome}" for outcome, number in disputes.tally())
    return f"{wording.count(len(disputes.rows), 'row')}: {counts}."
