import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from apps.accounts.commands import parse_moment
from apps.core import clock, wording
from apps.estate.check.findings import Findings, Source, check_estate
from apps.estate.check.matches import Hop
from apps.estate.errors import SOURCE_NAMES

DIFFERS, UNREACHABLE = 1, 3  # 2 is a mistake in the arguments
MISSES = {"none": "with no row", "several": "with several", "spelt_differently": "spelt differently"}


class Command(BaseCommand):
    help = (
        "Compares the estate's names and values with what Tillwatch expects, and suggests a mapping. Exits with 1 if "
        "something is missing, unsound, stale or may be written to, and with 3 if a database cannot be read."
    )
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")
        parser.add_argument("--as-of", type=parse_moment, metavar="ISO8601", help="the time to judge freshness by")
        parser.add_argument("--write", type=Path, metavar="FILE", help="save the suggested mapping as this new file")

    def handle(self, **options: Any) -> None:
        with clock.stopped_at(options["as_of"]):
            findings = check_estate()
        self.stdout.write(findings.model_dump_json() if options["json"] else "\n".join(_lines(findings)))
        if options["write"]:
            self._save(findings.suggested_mapping, options["write"])
        if not findings.ok:
            raise SystemExit(DIFFERS if all(source.reachable for source in findings.sources) else UNREACHABLE)

    def _save(self, suggestion: str, file: Path) -> None:
        if not suggestion:
            self.stderr.write(f"There is nothing to add to the mapping, so {file} was not written.", style_func=str)
            return
        try:
            with file.open("x", encoding="utf-8") as saved:
                saved.write(suggestion)
        except FileExistsError:
            advice = "Give a new name, and then put that file in its place: it keeps the mapping in force."
            raise CommandError(f"{file} exists, and was not written. {advice}", returncode=2) from None
        except OSError as error:
            raise CommandError(f"{file} was not written: {error.strerror}.", returncode=2) from None


def _lines(findings: Findings) -> Iterator[str]:
    for source in findings.sources:
        problems = list(_problems(source))
        slow = [gap for gap in source.missing if gap.kind == "index"]
        verdict = wording.count(len(problems), "problem") if problems else "as expected"
        yield f"{SOURCE_NAMES[source.source]} database: {verdict}"
        yield from (f"  {problem}" for problem in problems)
        yield from (
            f"  Note: {gap.table} has no index that begins with ({gap.looked_for}), so may be slow." for gap in slow
        )
    yield "\nIdentity"
    for hop in findings.identity:
        yield from _hop(hop)
    if findings.suggested_mapping:
        yield "\nThe data suggests this mapping. Check each line, and put it in the file that ESTATE_NAMES_FILE names."
        yield f"\n{findings.suggested_mapping}"


def _problems(source: Source) -> Iterator[str]:
    if source.error:
        yield source.error
    for gap in source.missing:
        hint = f" Is it {wording.listed(gap.similar, 'or')}?" if gap.similar else ""
        if gap.kind == "table":
            yield f"There is no table {gap.looked_for} that this account may read.{hint}"
        elif gap.kind == "column":
            yield f"{gap.table} has no column {gap.looked_for}.{hint}"
    for fault in source.faults:
        yield f"{fault.check.capitalize()} ({', '.join([fault.table, *fault.also])}): {fault.text}"
    yield from (f"This account should only read, but has {grant}." for grant in source.write_grants)


def _hop(hop: Hop) -> Iterator[str]:
    if hop.match_rate is None:
        yield f"  {hop.hop}: not measured. {hop.error or 'There are no rows.'}"
        return
    yield f"  {hop.hop}: {wording.percent(hop.match_rate)} match ({hop.matched:,} of {hop.total:,})"
    for outcome, words in MISSES.items():
        if count := getattr(hop, outcome):
            yield f"    {count:,} {words}, such as {wording.listed(map(json.dumps, hop.examples[outcome]))}"
