"""A beam search for the segment whose own failure rate best explains the counts. docs/segments.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb, exp, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apps.analysis.chance import fisher_tail
from apps.analysis.segments import Cell, Segment

Numbers = NDArray[np.float64]
Rows = NDArray[np.intp]

MOST_ATTRIBUTES = 3
MOST_SEGMENTS = 4
BEAM = 8
ASSERTED_BELOW = 0.01
LOOKALIKE_ODDS = 10


@dataclass(frozen=True)
class Tuning:
    attribute_cost: float = 0.05  # the share of its evidence that a segment pays for each added attribute
    least_ratio: float = 1.5  # how many times the rest's rate a segment must reach
    later_share: float = 0.1  # of the first segment's evidence, what a later one needs


class Candidate(NamedTuple):
    merit: float
    evidence: float
    values: tuple[int, ...]


class Grid:
    """Cells as arrays. Every value of every attribute has one number, rising in the order of the attributes."""

    def __init__(self, cells: Sequence[Cell], attributes: Sequence[str]) -> None:
        self.labels: list[tuple[str, Any]] = []
        columns, owners, choices = [], [], []
        mappings = [cell.attributes for cell in cells]
        for name in attributes:
            column = [mapping.get(name) for mapping in mappings]
            distinct = sorted(set(column), key=str)
            if len(distinct) > 1:
                numbers = {value: len(self.labels) + i for i, value in enumerate(distinct)}
                owners += [len(columns)] * len(distinct)
                choices += [len(distinct)] * len(distinct)
                columns.append(np.fromiter(map(numbers.__getitem__, column), np.intp, len(column)))
                self.labels += [(name, value) for value in distinct]
        self.codes = np.array(columns, dtype=np.intp).reshape(len(columns), len(cells))
        self.owner = np.array(owners, dtype=np.intp)
        self.log_choices = np.log(np.array(choices, dtype=float))
        self.known = np.array([value is not None for _, value in self.labels], dtype=bool)

        failed, total, usual_failed, usual_total = np.array([cell[1:] for cell in cells], dtype=float).T
        self.has_history = bool(usual_total.any())
        self.usual_rate = (usual_failed.sum() + 0.5) / (usual_total.sum() + 1)
        rates = np.divide(usual_failed, usual_total, out=np.full(len(cells), self.usual_rate), where=usual_total > 0)
        self.counts = np.array([failed, total, total * rates, usual_total])
        # A normal that was measured on few cases is itself noisy.
        self.dispersion = 1 + total.sum() / usual_total.sum() if self.has_history else 1.0

    def select(self, values: Sequence[int], rows: Rows) -> Rows:
        for value in values:
            rows = rows[self.codes[self.owner[value], rows] == value]
        return rows

    def name(self, values: Sequence[int]) -> dict[str, str]:
        return dict(self.labels[value] for value in values)

    def log_comparisons(self, values: Sequence[int]) -> float:
        """Half the allowance for luck goes to single attributes, a quarter to pairs, and so on."""
        shapes = 2 ** len(values) * comb(len(self.codes), len(values))
        return log(shapes) + sum(float(self.log_choices[value]) for value in values)

    def expected(self, counts: Numbers) -> Numbers:
        """Failures at the usual rate, drawn towards everyone's by the weight of one failure."""
        _, total, expected, history = counts
        weight = 1 / self.usual_rate
        return np.asarray((expected * history + total * self.usual_rate * weight) / (history + weight))


def search(cells: Sequence[Cell], attributes: Sequence[str], tuning: Tuning = Tuning()) -> list[Segment]:
    if not any(cell.failed for cell in cells):
        return []
    grid = Grid(cells, attributes)
    everything = rest = np.arange(len(cells))
    found: list[tuple[Candidate, float, list[dict[str, str]]]] = []
    while len(found) < MOST_SEGMENTS and (ranked := _rank(grid, rest, tuning)):
        best = ranked[0]
        inside = grid.select(best.values, rest)
        chance = _chance(grid, best, inside, rest)
        if chance > ASSERTED_BELOW or (found and best.evidence < tuning.later_share * found[0][0].evidence):
            break
        found.append(
            (best._replace(values=_plainest(grid, best.values, rest)), chance, _lookalikes(grid, ranked, rest))
        )
        rest = np.setdiff1d(rest, inside, assume_unique=True)
    return [
        Segment(
            grid.name(best.values),
            *_tally(grid, grid.select(best.values, everything)),
            *_tally(grid, rest),
            chance=chance,
            lookalikes=lookalikes,
        )
        for best, chance, lookalikes in found
    ]


def _tally(grid: Grid, rows: Rows) -> tuple[int, int]:
    failed, total = grid.counts[:2, rows].sum(axis=1)
    return round(failed), round(total)


def _rank(grid: Grid, rows: Rows, tuning: Tuning) -> list[Candidate]:
    whole = grid.counts[:, rows].sum(axis=1, keepdims=True)
    ranked: list[Candidate] = []
    parents: list[tuple[int, ...]] = [()]
    for _ in range(min(MOST_ATTRIBUTES, len(grid.codes))):
        level = {c.values: c for parent in parents for c in _narrowings(grid, parent, rows, whole, tuning)}
        ranked += level.values()
        parents = [c.values for c in sorted(level.values(), key=lambda c: -c.evidence)[:BEAM]]
    return sorted(ranked, key=lambda c: (-c.merit, c.values))


def _narrowings(grid: Grid, parent: tuple[int, ...], rows: Rows, whole: Numbers, tuning: Tuning) -> list[Candidate]:
    """The best segments that add one attribute to `parent`."""
    rows = grid.select(parent, rows)
    codes, counts = grid.codes[:, rows].ravel(), grid.counts[:, rows]
    sums = np.array([np.bincount(codes, np.tile(row, len(grid.codes)), len(grid.labels)) for row in counts])
    values = np.flatnonzero((sums[0] > 0) & (sums[1] < counts[1].sum()) & grid.known)
    evidence = _evidence(grid, sums[:, values], whole - sums[:, values], tuning)
    kept = (1 - tuning.attribute_cost) ** len(parent)
    candidates = []
    for i in np.argsort(grid.log_choices[values] - evidence, kind="stable")[:BEAM]:
        if evidence[i] > 0:
            chosen = tuple(sorted((*parent, int(values[i]))))
            candidates.append(Candidate(evidence[i] * kept - grid.log_comparisons(chosen), evidence[i], chosen))
    return candidates


def _evidence(grid: Grid, inside: Numbers, outside: Numbers, tuning: Tuning) -> Numbers:
    """The log likelihood ratio of a rise of its own inside, against one change shared by all."""
    usual_in, usual_out = grid.expected(inside), grid.expected(outside)
    failures = _contrast(inside[0], usual_in, outside[0], usual_out)
    successes = _contrast(inside[1] - inside[0], inside[1] - usual_in, outside[1] - outside[0], outside[1] - usual_out)
    marked = inside[0] * usual_out >= tuning.least_ratio * outside[0] * usual_in
    if grid.has_history:
        marked &= inside[0] >= tuning.least_ratio * usual_in
    return np.where(marked, (failures + successes) / grid.dispersion, 0)


def _contrast(seen: Numbers, usual: Numbers, other_seen: Numbers, other_usual: Numbers) -> Numbers:
    return (
        _surprise(seen, usual) + _surprise(other_seen, other_usual) - _surprise(seen + other_seen, usual + other_usual)
    )


def _surprise(seen: Numbers, usual: Numbers) -> Numbers:
    return np.asarray(seen * np.log(np.maximum(seen, 1e-9) / np.maximum(usual, 1e-9)))


def _chance(grid: Grid, best: Candidate, inside: Rows, rows: Rows) -> float:
    if grid.has_history:
        once = exp(-best.evidence)  # Chernoff's bound
    else:
        (failed, total), (all_failed, everyone) = _tally(grid, inside), _tally(grid, rows)
        once = fisher_tail(failed, total, all_failed - failed, everyone - total)
    return min(1.0, once * exp(grid.log_comparisons(best.values)))


def _plainest(grid: Grid, values: tuple[int, ...], rows: Rows) -> tuple[int, ...]:
    """The same cells by the fewest and earliest attributes."""
    inside = grid.select(values, rows)
    codes = grid.codes[:, inside]
    shared = [int(value) for value in codes[(codes == codes[:, :1]).all(axis=1), 0] if grid.known[value]]
    names = (name for size in range(1, len(values) + 1) for name in combinations(shared, size))
    return next(name for name in names if len(grid.select(name, rows)) == len(inside))


def _lookalikes(grid: Grid, ranked: list[Candidate], rows: Rows) -> list[dict[str, str]]:
    best, *others = ranked
    inside = grid.select(best.values, rows)
    seen, names = {inside.tobytes()}, []
    for other in others:
        if other.merit < best.merit - log(LOOKALIKE_ODDS):
            break
        cells = grid.select(other.values, rows)
        shares_failures = 2 * _tally(grid, grid.select(other.values, inside))[0] > _tally(grid, inside)[0]
        if shares_failures and cells.tobytes() not in seen:
            seen.add(cells.tobytes())
            names.append(grid.name(_plainest(grid, other.values, rows)))
    return names
