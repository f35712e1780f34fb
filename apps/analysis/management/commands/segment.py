import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.analysis.counts_file import Columns, read_cells
from apps.analysis.segments import Segment, find_segments
from apps.analysis.usual import Share
from apps.core import wording
from apps.core.redaction import redact, redact_text
from apps.core.spreadsheets import UnreadableTable


class Command(BaseCommand):
    help = "Finds which attributes explain the failures in a table of counts. Every other column is an attribute."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument("file", nargs="?", type=Path, help="a CSV file or a workbook")
        source.add_argument("--score", type=Path, metavar="LABELS.json", help="measure the search on labelled cases")
        parser.add_argument("--failed", required=True, metavar="COL", help="the column that counts failures")
        parser.add_argument("--total", required=True, metavar="COL", help="the column that counts all tries")
        parser.add_argument("--time", metavar="COL", help="numbers, dates or times; earlier rows show what is normal")
        parser.add_argument("--at", metavar="VALUE", help="the time to explain")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read a date such as 03/04/2031")
        parser.add_argument("--ignore", action="append", default=[], metavar="COL", help="a column to leave out")
        parser.add_argument("--json", action="store_true")

    def handle(self, **options: Any) -> None:
        columns = Columns(
            options["failed"], options["total"], options["time"], options["ignore"], options["date_order"]
        )
        if options["score"] and options["at"] is not None:
            raise CommandError("With --score, each case's time comes from the labels. Leave out --at.")
        if options["file"] and bool(options["time"]) != (options["at"] is not None):
            raise CommandError("--time and --at go together: the column of times, and the time to explain.")
        try:
            if options["score"]:
                output = _scored(options["score"], columns, options["json"])
            else:
                segments = find_segments(*read_cells(options["file"], columns, options["at"], self._note))
                output = _as_json(segments) if options["json"] else _as_text(segments)
        except UnreadableTable as problem:
            raise CommandError(wording.printable(redact_text(str(problem)))) from None
        self.stdout.write(output)

    def _note(self, note: str) -> None:
        self.stderr.write(wording.printable(redact_text(note)), style_func=str)


def _scored(labels: Path, columns: Columns, as_json: bool) -> str:
    from apps.analysis.scoring import score

    result = score(labels, columns)
    if as_json:
        return result.model_dump_json()
    return (
        f"{wording.count(result.cases, 'case')}: {result.right} segments right, {result.wrong} wrong,"
        f" {result.missed} missed.\nF1 {result.f1:.3f}; cross-validated {result.cross_validated_f1:.3f}."
        f" The search took {result.seconds_per_case:.4f} s a case."
    )


def _as_json(segments: list[Segment]) -> str:
    details = [asdict(segment) for segment in segments]
    return json.dumps(redact({"segments": [segment.attributes for segment in segments], "details": details}))


def _as_text(segments: list[Segment]) -> str:
    lines = []
    for segment in segments:
        lines.append(
            f"{_named(segment.attributes)}: {Share(segment.failed, segment.total).phrase()} failed,"
            f" against {Share(segment.rest_failed, segment.rest_total).phrase()} of the rest."
        )
        lines += [f"  {_named(lookalike)} fits nearly as well." for lookalike in segment.lookalikes]
    return (
        "\n".join(map(wording.printable, lines))
        or "No segment stands out: failures are spread evenly, or too few to tell."
    )


def _named(attributes: dict[str, str]) -> str:
    return wording.listed(f"{name} = {value}" for name, value in redact(attributes).items())
