"""A beam search for the segments whose own failure rates best explain the counts. docs/causes.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log
from typing import NamedTuple

import numpy as np

from apps.analysis.cells import Cell, CellTable, Segment
from apps.analysis.segment_grid import Grid, Numbers, Rows, Values, evidence, log_rate, tabled

MOST_ATTRIBUTES = 3
MOST_SEGMENTS = 4
BEAM = 6
ASSERTED_BELOW = 0.01
STRONG_EVIDENCE = -log(ASSERTED_BELOW)
SOME_EVIDENCE = 2  # about two standard deviations
LOOKALIKE_ODDS = 10


@dataclass(frozen=True)
class Tuning:
    overdispersion: float = 0.0001  # how alike the outcomes within one cell are
    kinship: float = 0.2  # how far towards a segment's rate, on a log scale, its neighbours must be to join it
    later_share: float = 0.15  # of the strongest segment's evidence, what any other needs


class Candidate(NamedTuple):
    values: Values
    evidence: float
    merit: float  # the evidence, less the cost of the comparisons that found it


class FoundSegment(NamedTuple):
    values: Values
    evidence: float
    chance: float
    lookalikes: list[Values]


def search(cells: Sequence[Cell] | CellTable, attributes: Sequence[str], tuning: Tuning) -> list[Segment]:
    table = cells if isinstance(cells, CellTable) else tabled(cells, attributes)
    if not table.counts[0].any():
        return []
    grid, everything = Grid(table, attributes, tuning.overdispersion), np.arange(table.counts.shape[1])
    findings = _Search(grid, tuning).explain(everything)
    rest = grid.without([finding.values for finding in findings], everything)
    return [
        Segment(
            grid.name(finding.values),
            *grid.tally(grid.select(finding.values, everything)),
            *grid.tally(rest),
            chance=float(f"{finding.chance:.2g}"),
            lookalikes=[grid.name(values) for values in finding.lookalikes],
        )
        for finding in findings
    ]


@dataclass
class _Search:
    grid: Grid
    tuning: Tuning

    def explain(self, everything: Rows) -> list[FoundSegment]:
        """Take the best segment, set its cells aside, and look again. Then drop any that the later ones cover."""
        findings: list[FoundSegment] = []
        rows = everything
        while len(findings) < MOST_SEGMENTS and (found := self._best(rows)):
            if findings and found.evidence < self.tuning.later_share * findings[0].evidence:
                break
            findings.append(found)
            rows = self.grid.without([found.values], rows)
        for finding in findings[:-1]:
            rows = self.grid.without([other.values for other in findings if other is not finding], everything)
            if self._weighed(finding.values, rows).evidence < self.tuning.later_share * finding.evidence:
                findings.remove(finding)
        return findings

    def _best(self, rows: Rows) -> FoundSegment | None:
        grid, ranked = self.grid, self._rank(rows)
        if not ranked:
            return None
        best = self._narrowed(self._widened(ranked[0], rows), rows)
        if (chance := grid.chance(best.values, rows)) > ASSERTED_BELOW:
            return None
        lookalikes = self._lookalikes(ranked, rows) if best is ranked[0] else []
        return FoundSegment(grid.plainest(best.values, rows), best.evidence, chance, lookalikes)

    def _rank(self, rows: Rows) -> list[Candidate]:
        whole = self.grid.sums(rows)
        ranked: list[Candidate] = []
        parents: list[Values] = [()]
        for _ in range(MOST_ATTRIBUTES):
            level = {child.values: child for parent in parents for child in self._children(parent, rows, whole)}
            ranked += level.values()
            parents = [child.values for child in sorted(level.values(), key=lambda child: -child.merit)[:BEAM]]
        return sorted(ranked, key=lambda candidate: (-candidate.merit, candidate.values))

    def _children(self, parent: Values, rows: Rows, whole: Numbers) -> list[Candidate]:
        """The best segments that add one attribute to `parent`, each set against the rest of `whole`."""
        grid = self.grid
        rows = grid.select(parent, rows)
        sums = grid.sums_by_value(rows)
        values = np.flatnonzero((sums[0] > 0) & (sums[1] < grid.sums(rows)[1] * (1 - 1e-9)) & grid.known)
        gains = evidence(sums[:, values], whole - sums[:, values])
        best = np.argsort(grid.log_choices[values] - gains, kind="stable")[:BEAM]
        return [self._candidate((*parent, int(values[i])), float(gains[i])) for i in best if gains[i] > 0]

    def _candidate(self, values: Values, gain: float) -> Candidate:
        return Candidate(tuple(sorted(values)), gain, gain - self.grid.log_comparisons(values))

    def _weighed(self, values: Values, rows: Rows) -> Candidate:
        inside = self.grid.sums(self.grid.select(values, rows))
        return self._candidate(values, evidence(inside, self.grid.sums(rows) - inside).item())

    def _widened(self, best: Candidate, rows: Rows) -> Candidate:
        """Drop each attribute that only marks the worst of a wider fault: those that it shuts out are failing too."""
        grid, whole = self.grid, self.grid.sums(rows)
        while len(best.values) > 1:
            core, wider = grid.sums(grid.select(best.values, rows)), []
            for values in combinations(best.values, len(best.values) - 1):
                inside = grid.sums(grid.select(values, rows))
                added, outside = inside - core, whole - inside
                rise, core_rise = log_rate(added) - log_rate(outside), log_rate(core) - log_rate(outside)
                if rise > self.tuning.kinship * core_rise and evidence(added, outside) > STRONG_EVIDENCE:
                    wider.append(self._weighed(values, rows))
            if not wider:
                break
            best = max(wider, key=lambda candidate: candidate.evidence)
        return best

    def _narrowed(self, segment: Candidate, rows: Rows) -> Candidate:
        """What two causes have in common can outscore either. Then most of it is left without them, and is sound."""
        grid = self.grid
        inside = rest = grid.select(segment.values, rows)
        parts = []
        for _ in range(2):
            found = self._children(segment.values, rest, grid.sums(rest))
            if not found or found[0].merit < 0:
                return segment
            parts.append(found[0].values)
            rest = grid.without(parts, rest)
        is_sound = evidence(grid.sums(rest), grid.sums(rows) - grid.sums(inside)) < SOME_EVIDENCE
        return (
            self._weighed(parts[0], rows) if is_sound and 2 * grid.tally(rest)[1] > grid.tally(inside)[1] else segment
        )

    def _lookalikes(self, ranked: list[Candidate], rows: Rows) -> list[Values]:
        grid, best = self.grid, ranked[0]
        inside = grid.select(best.values, rows)
        seen, found = {inside.tobytes()}, []
        for other in ranked:
            if other.merit < best.merit - log(LOOKALIKE_ODDS):
                break
            cells = grid.select(other.values, rows).tobytes()
            shares_failures = 2 * grid.tally(grid.select(other.values, inside))[0] > grid.tally(inside)[0]
            if shares_failures and cells not in seen:
                seen.add(cells)
                found.append(grid.plainest(other.values, rows))
        return found
