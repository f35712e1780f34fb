"""Cells as arrays, and the statistics that the segment search asks of any two parts of them."""

from collections.abc import Sequence
from itertools import combinations
from math import comb, exp, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from apps.analysis.cells import Cell, CellTable, Column
from apps.analysis.chance import fisher_tail

Numbers = NDArray[np.float64]
Rows = NDArray[np.intp]
Values = tuple[int, ...]  # a segment, as the numbers of its attributes' values

LEAST_RATIO = 1.3


def tabled(cells: Sequence[Cell], attributes: Sequence[str]) -> CellTable:
    cells = [cell for cell in cells if cell.total > 0]
    mappings, columns = [cell.attributes for cell in cells], {}
    for name in attributes:
        column = [mapping.get(name) for mapping in mappings]
        places = {value: place for place, value in enumerate(sorted(set(column), key=str))}
        columns[name] = Column(list(places), np.fromiter(map(places.__getitem__, column), np.intp, len(column)))
    return CellTable(columns, np.array([cell[1:] for cell in cells], dtype=float).reshape(-1, 4).T)


class Grid:
    """Every value of every attribute has one number, rising in the order of the attributes.

    `levelled` holds each cell's failures and total as they would be if all had the same normal, with large cells
    discounted for overdispersion. Segments are chosen on those. Whether one is asserted is judged on the true counts.
    """

    def __init__(self, table: CellTable, attributes: Sequence[str], overdispersion: float) -> None:
        self.labels: list[tuple[str, Any]] = []
        columns: list[Rows] = []
        sizes, cells = [], table.counts.shape[1]
        for name in filter(table.columns.__contains__, attributes):
            distinct, places = table.columns[name]
            if len(distinct) > 1:
                columns.append(places + len(self.labels))
                sizes.append(len(distinct))
                self.labels += [(name, value) for value in distinct]
        self.codes = np.array(columns, dtype=np.intp).reshape(len(columns), cells)
        self.owner = np.repeat(np.arange(len(sizes)), sizes)
        self.log_choices = np.log(np.repeat(sizes, sizes))
        self.known = np.array([value is not None for _, value in self.labels], dtype=bool)

        failed, total, usual_failed, usual_total = table.counts
        self.has_history = bool(usual_total.any())
        self.usual_rate = (usual_failed.sum() + 0.5) / (usual_total.sum() + 1)
        rates = np.divide(usual_failed, usual_total, out=np.full(cells, self.usual_rate), where=usual_total > 0)
        self.counts = np.array([failed, total, total * rates, usual_total])
        # A new fault adds its failures to those that a cell usually has.
        self.levelled = np.array([failed + total * (self.usual_rate - rates), total])
        self.levelled /= 1 + overdispersion * (total - 1)

    def select(self, values: Sequence[int], rows: Rows) -> Rows:
        for value in values:
            rows = rows[self.codes[self.owner[value]].take(rows) == value]
        return rows

    def without(self, segments: Sequence[Values], rows: Rows) -> Rows:
        for values in segments:
            rows = np.setdiff1d(rows, self.select(values, rows), assume_unique=True)
        return rows

    def name(self, values: Values) -> dict[str, str]:
        return dict(self.labels[value] for value in values)

    def plainest(self, values: Values, rows: Rows) -> Values:
        """The same cells by the fewest and earliest attributes."""
        inside = self.select(values, rows)
        codes = self.codes[:, inside]
        shared = [int(value) for value in codes[(codes == codes[:, :1]).all(axis=1), 0] if self.known[value]]
        names = (name for size in range(1, len(values) + 1) for name in combinations(shared, size))
        return next(name for name in names if len(self.select(name, rows)) == len(inside))

    def tally(self, rows: Rows) -> tuple[int, int]:
        return round(self.counts[0, rows].sum()), round(self.counts[1, rows].sum())

    def sums(self, rows: Rows) -> Numbers:
        return np.asarray(self.levelled[:, rows].sum(axis=1, keepdims=True))

    def sums_by_value(self, rows: Rows) -> Numbers:
        codes, repeats = self.codes.take(rows, axis=1).ravel(), len(self.codes)
        sums = [np.bincount(codes, np.tile(row, repeats), len(self.labels)) for row in self.levelled[:, rows]]
        return np.array(sums, dtype=float)

    def log_comparisons(self, values: Values) -> float:
        """Half the allowance for luck goes to single attributes, a quarter to pairs, and so on."""
        shapes = 2 ** len(values) * comb(len(self.codes), len(values))
        return log(shapes) + sum(float(self.log_choices[value]) for value in values)

    def chance(self, values: Values, rows: Rows) -> float:
        """That luck alone sets some segment this far above the other rows, or this far above its own normal."""
        inside = self.counts[:, self.select(values, rows)].sum(axis=1)
        outside = self.counts[:, rows].sum(axis=1) - inside
        if self.has_history:
            once = self._chance_against_history(inside, outside)
        else:
            once = fisher_tail(round(inside[0]), round(inside[1]), round(outside[0]), round(outside[1]))
        return min(1.0, once * exp(self.log_comparisons(values)))

    def _chance_against_history(self, inside: Numbers, outside: Numbers) -> float:
        """Chernoff's bound. A segment must have risen, and by more than the rest both in points and in proportion."""
        (failed, total, expected, history), (rest_failed, rest_total, rest_expected, _) = inside, outside
        weight = 1 / self.usual_rate  # a short history is drawn towards everyone's, by the weight of one failure
        usual = (expected / total * history + 1) / (history + weight)
        rest_rate, rest_usual = rest_failed / rest_total, (rest_expected + 0.5) / (rest_total + 0.5 * weight)
        bar = min(max(usual, usual * rest_rate / rest_usual, usual + rest_rate - rest_usual), 1 - 1e-9)
        if failed <= bar * total:
            return 1.0
        surprise = float(_surprise(failed, bar * total) + _surprise(total - failed, (1 - bar) * total))
        # The bar is itself an estimate, from the segment's history and from the rest.
        return exp(-surprise / (1 + total / (history + weight) + total / rest_total))


def log_rate(sums: Numbers) -> Numbers:
    return np.asarray(np.log((np.maximum(sums[0], 0) + 0.5) / (sums[1] + 1)))


def evidence(inside: Numbers, outside: Numbers) -> Numbers:
    """The log likelihood ratio of two rates against one; zero unless the inside's is markedly higher."""
    total, rest_total = inside[1], outside[1]
    failed, rest_failed = np.clip(inside[0], 0, total), np.clip(outside[0], 0, rest_total)
    gain = _fit(failed, total) + _fit(rest_failed, rest_total) - _fit(failed + rest_failed, total + rest_total)
    return np.where(failed * rest_total > LEAST_RATIO * rest_failed * total, gain, 0)


def _fit(failed: Numbers, total: Numbers) -> Numbers:
    return _surprise(failed, total) + _surprise(total - failed, total)


def _surprise(seen: Numbers, expected: Numbers) -> Numbers:
    return np.asarray(seen * np.log(np.maximum(seen, 1e-9) / np.maximum(expected, 1e-9)))
