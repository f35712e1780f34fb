import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from django.core.management import BaseCommand, CommandParser

from apps.core import wording
from apps.estate.check.findings import Findings, Source, check_estate
from apps.estate.check.matches import Hop
from apps.estate.check.schema import Gap
from apps.estate.errors import SOURCE_NAMES

DIFFERS, UNREACHABLE = 1, 3  # 2 is a mistake in the arguments
MISSES = {"none": "with no row", "several": "with several", "spelt_differently": "spelt differently"}


class Command(BaseCommand):
    help = (
        "Compares the estate's databases with what Tillwatch expects. Exits with 1 if something is missing or may be "
        "written to, and with 3 if a database cannot be read."
    )
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, **options: Any) -> None:
        findings = check_estate()
        self.stdout.write(findings.model_dump_json() if options["json"] else "\n".join(_lines(findings)))
        if not findings.ok:
            raise SystemExit(DIFFERS if all(source.reachable for source in findings.sources) else UNREACHABLE)


def _lines(findings: Findings) -> Iterator[str]:
    for source in findings.sources:
        problems = list(_problems(source))
        verdict = wording.count(len(problems), "problem") if problems else "as expected"
        yield f"{SOURCE_NAMES[source.source]} database: {verdict}"
        yield from (f"  {problem}" for problem in problems)
    yield "\nIdentity"
    for hop in findings.identity:
        yield from _hop(hop)
    if guesses := [gap for source in findings.sources for gap in source.missing if gap.similar]:
        yield "\nIf these guesses are right, put them in the file that ESTATE_NAMES_FILE names:"
        for table, gaps in groupby(guesses, lambda gap: gap.table):
            yield f"\n[{table}]"
            yield from (f"{_setting(gap)} = {json.dumps(gap.similar[0])}" for gap in gaps)


def _setting(gap: Gap) -> str:
    return f"columns.{gap.column}" if gap.column else "table"


def _problems(source: Source) -> Iterator[str]:
    if source.error:
        yield source.error
    for gap in source.missing:
        hint = f" Is it {wording.listed(gap.similar, 'or')}?" if gap.similar else ""
        yield {
            "table": f"There is no table {gap.looked_for} that this account may read.{hint}",
            "column": f"{gap.table} has no column {gap.looked_for}.{hint}",
            "index": f"{gap.table} has no index that begins with ({gap.looked_for}), so reads of it may be slow.",
        }[gap.kind]
    yield from (f"This account should only read, but has {grant}." for grant in source.write_grants)


def _hop(hop: Hop) -> Iterator[str]:
    if hop.match_rate is None:
        yield f"  {hop.hop}: not measured. {hop.error or 'There are no rows.'}"
        return
    yield f"  {hop.hop}: {wording.percent(hop.match_rate)} match ({hop.matched:,} of {hop.total:,})"
    for outcome, words in MISSES.items():
        if count := getattr(hop, outcome):
            yield f"    {count:,} {words}, such as {wording.listed(map(json.dumps, hop.examples[outcome]))}"
