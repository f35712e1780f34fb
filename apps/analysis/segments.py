"""The fewest attributes that explain where failures fall. One routine for outages, pushes, rollouts and declines."""

from collections.abc import Sequence

from apps.analysis.cells import Cell, CellTable, Segment

__all__ = ["Cell", "Segment", "find_segments"]


def find_segments(cells: Sequence[Cell] | CellTable, attributes: Sequence[str]) -> list[Segment]:
    """The segments that the data asserts, best first; none if failures are spread evenly or too few to tell.

    Where two attributes select the same cells, the earlier in `attributes` is named. An unknown value names no segment.
    """
    from apps.analysis.segment_search import Tuning, search  # numpy loads only when a search runs

    return search(cells, attributes, Tuning())
