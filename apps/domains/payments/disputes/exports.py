"""Answered disputes as JSON Lines, CSV and text."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache

from apps.core import wording
from apps.core.spreadsheets import csv_cell
from apps.domains.payments.disputes.answers import Answer, Disputes, distinct
from apps.estate.facts.tracing.findings import Hop, State

ADDED_COLUMNS = ["cause", "first_break", "status", "message", "traced_rrn"]


def as_json_lines(disputes: Disputes) -> Iterator[str]:
    for line, cells, answer in disputes.rows:
        verdict = {"status": answer.status, "cause": answer.cause, "first_break": answer.first_break}
        told = {"hops": _hops(answer.states), "message": answer.message, "rrn": answer.rrn}
        yield json.dumps({"line": line} | verdict | told | {"cells": cells})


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
    for line, _, answer in disputes.rows:
        yield f"{line:>6}  {answer.rrn or '':12}  {answer.cause or answer.status:22}  {answer.message}"


def tally(disputes: Disputes) -> str:
    outcomes = Counter(str(row.answer.cause or row.answer.status) for row in disputes.rows)
    counts = ", ".join(f"{number:,} {outcome}" for outcome, number in outcomes.most_common())
    return f"{wording.count(len(disputes.rows), 'row')}: {counts}."
