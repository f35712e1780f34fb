"""Builds estate after estate, and asks each its questions through the real `investigate` command."""

import itertools
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from apps.simulator.evaluation.dialects import Dialect, draw
from apps.simulator.evaluation.residency import carry_local_only
from apps.simulator.evaluation.scoring import Mark, mark
from apps.simulator.generator import generate_apart
from apps.simulator.isolation import ESTATE_FILES, ChildFailed, isolated_environment, run_command
from apps.simulator.questions.cases import Case, Paper

MOST_BARREN_ESTATES = 8
FEWEST_ASKED_UNMAPPED = 10


class NoSuchCases(Exception):
    pass


@dataclass(frozen=True)
class Examination:
    seed: int
    cases: int
    kinds: tuple[str, ...] = ("",)  # prefixes
    counts_only_kept: bool = True  # or else `cases` is counted before `kinds` narrows them
    provider: str = ""
    model: str = ""
    keeps_estates: bool = False

    def sit(self, folder: Path) -> Iterator[list[Mark]]:
        """The marks of one estate at a time."""
        left, has_asked = self.cases, False
        for number in itertools.count(1):
            home = folder / f"estate-{self.seed}.{number}"
            paper = generate_apart(home, f"{self.seed}.{number}")
            drawn = _one_phrasing_each(paper)
            if self.counts_only_kept:
                drawn = self._kept(drawn)
            cases, left = self._kept(drawn[:left]), left - len(drawn)
            if cases:
                has_asked = True
                yield from self._in_dialects(home, paper, cases, is_mapped=number % 2 == 0)
            if not self.keeps_estates:
                shutil.rmtree(home)
            if not has_asked and (left <= 0 or number == MOST_BARREN_ESTATES):
                raise NoSuchCases(f"No case is of the kind {' or '.join(self.kinds)}.")
            if left <= 0:
                return

    def _kept(self, cases: list[Case]) -> list[Case]:
        return [case for case in cases if case.kind.startswith(self.kinds)]

    def _in_dialects(self, home: Path, paper: Paper, cases: list[Case], is_mapped: bool) -> Iterator[list[Mark]]:
        """An estate is either in a dialect with its mapping, or as ours and then once more in one with none."""
        dialect = draw(Random(f"dialect {paper.seed}"), is_mapped=is_mapped)
        yield self._ask(home, paper, cases, dialect if is_mapped else None)
        if not (is_mapped or self.provider) and len(cases) >= FEWEST_ASKED_UNMAPPED:
            (copy := home / "unmapped").mkdir()
            for name in ESTATE_FILES:
                shutil.copy(home / name, copy)
            yield self._ask(copy, paper, cases, dialect)

    def _ask(self, home: Path, paper: Paper, cases: list[Case], dialect: Dialect | None) -> list[Mark]:
        environment = isolated_environment(home, paper.time_zone, self.provider)
        if dialect and (mapping := dialect.impose(home)):
            environment["ESTATE_NAMES_FILE"] = str(mapping)
        questions = home / "questions.txt"
        questions.write_text("".join(f"{case.question}\n" for case in cases), "utf-8")
        options = ["--json", f"--as-of={paper.as_of.isoformat()}"]
        if self.provider:
            carry_local_only(self.provider, environment)
            options += [f"--provider={self.provider}", f"--model={self.model}"]
        output = run_command(environment, "investigate", "--file", questions, *options)
        (home / "reports.jsonl").write_text(output, "utf-8")
        reports = [json.loads(line) for line in output.split("\n") if line]
        if len(reports) != len(cases):
            raise ChildFailed(f"`investigate` gave {len(reports)} reports for {len(cases)} questions.")
        marks = [mark(paper.seed, case, report, paper.secrets) for case, report in zip(cases, reports, strict=True)]
        told = {"dialect": dialect.changes, "is_unmapped": not dialect.is_mapped} if dialect else {}
        return [each.model_copy(update=told) for each in marks]


def _one_phrasing_each(paper: Paper) -> list[Case]:
    """Shuffled, so that a short run still samples every family."""
    random = Random(paper.seed)
    cases = [random.choice(pair) for pair in zip(paper.cases[::2], paper.cases[1::2], strict=True)]
    random.shuffle(cases)
    return cases
