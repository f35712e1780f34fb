import csv
import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.accounts.commands import PortalCommand, add_viewpoint, user_named
from apps.core import clock, wording
from apps.core.spreadsheets import csv_cell
from apps.estate.errors import SourceUnavailable
from apps.estate.facts.shapes import ROW_CAP
from apps.queries import catalogue, progress
from apps.queries.answers import Answer
from apps.queries.datasets import NUMERIC
from apps.tools import boundary
from apps.tools.queries import run_query

LONGEST_QUERY = 1_000_000  # characters


class Command(PortalCommand):
    help = "Runs a typed query. docs/queries.md describes it."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("query", nargs="?", metavar="JSON", help="the query, or - to read it from standard input")
        what.add_argument("--datasets", action="store_true", help="describe what can be asked")
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help=f"the answer, with {ROW_CAP} rows at most")
        form.add_argument("--csv", action="store_true", help="all of its rows")
        add_viewpoint(parser)

    def handle(self, **options: Any) -> None:
        if options["datasets"]:
            self._describe(options["json"])
            return
        answer = self._answer(options)
        if options["csv"]:
            rows: list[Sequence[object]] = [[column.name for column in answer.columns], *answer.rows]
            csv.writer(self.stdout, lineterminator="\n").writerows(map(csv_cell, row) for row in rows)
        elif options["json"]:
            self.stdout.write(json.dumps(answer.model_dump(mode="json") | {"row_count": answer.all_rows}))
        else:
            self.stdout.write("\n".join(map(wording.printable, _as_text(answer))))
        cut = [f"These are the first {len(answer.rows):,} of {answer.all_rows:,} rows."] if answer.capped else []
        for note in (*answer.notes, *cut):
            self._say(note)

    def _answer(self, options: dict[str, Any]) -> Answer:
        user = user_named(options["user"])
        if user and not user.may_read:
            raise CommandError(f"{user.username} has no role that may read the estate.")
        given = _parsed(sys.stdin.read(LONGEST_QUERY + 1) if options["query"] == "-" else options["query"])
        caller = boundary.Caller.of(user, "query", rate_limited=False)
        try:
            with clock.stopped_at(options["as_of"]), progress.reported(self._say):
                return boundary.read(run_query, given, caller, None if options["csv"] else ROW_CAP).result
        except (SourceUnavailable, boundary.BadArguments) as error:
            raise CommandError(error) from None

    def _describe(self, as_json: bool) -> None:
        described = [each.model_dump(mode="json") for each in catalogue.descriptions()]
        self.stdout.write(json.dumps(described) if as_json else catalogue.in_brief())

    def _say(self, text: str) -> None:
        self.stderr.write(wording.printable(text), style_func=str)


def _parsed(text: str) -> dict[str, Any]:
    if len(text) > LONGEST_QUERY:
        raise CommandError(f"A query has {LONGEST_QUERY:,} characters at most.")
    try:
        given = json.loads(text, parse_float=str)  # so that an amount stays exact
    except (ValueError, RecursionError) as error:
        raise CommandError(f"The query is not JSON: {error}. For a question in words, use `investigate`.") from None
    if not isinstance(given, dict):
        raise CommandError('A query is a JSON object, such as {"dataset": "terminals", "measures": ["count"]}.')
    return given


def _as_text(answer: Answer) -> Iterator[str]:
    yield from (answer.headline, f"Read as: {answer.reading}", "")
    lines = [[column.label for column in answer.columns]]
    lines += [["" if cell is None else str(cell) for cell in row] for row in answer.rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    aligned = [str.rjust if column.type in NUMERIC else str.ljust for column in answer.columns]
    for line in lines if answer.rows else ():
        yield "  ".join(align(cell, width) for align, cell, width in zip(aligned, line, widths, strict=True)).rstrip()
