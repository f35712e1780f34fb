"""A report's pictures. Each is drawn from its ledger alone, so it shows what was read then, and cites it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from apps.console.templatetags.charts import Drawable
from apps.core import clock, manifests
from apps.investigations.evidence import Evidence
from apps.investigations.report import Report
from apps.tools.contract import R, ReadTool


@dataclass(frozen=True)
class Picture:
    drawing: Drawable
    evidence_ids: list[str]


@dataclass(frozen=True)
class Painter:
    rank: int  # the lowest is shown first
    paint: Callable[[Report], Picture | None]  # None for a report that has nothing for it


def picture(*, rank: int) -> Callable[[Callable[[Report], Picture | None]], Painter]:
    return lambda paint: Painter(rank, paint)


def pictures_of(report: Report) -> list[Picture]:
    painters = sorted(manifests.declared("pictures", Painter), key=lambda painter: painter.rank)
    with clock.stopped_at(report.as_of):
        painted = [painter.paint(report) for painter in painters]
    return [found for found in painted if found]


def readings(report: Report, tool: ReadTool[Any, R], **params: Any) -> Iterator[Evidence[R]]:
    """A tool's results in the ledger, in order, from the calls that had these arguments."""
    for entry in report.evidence:
        if entry.tool == tool.name and all(entry.params.get(name) == value for name, value in params.items()):
            with suppress(ValidationError):  # a read that failed, or one from an older version of the tool
                yield Evidence(entry.id, tool.result.model_validate(entry.result))


def reading(report: Report, tool: ReadTool[Any, R], **params: Any) -> Evidence[R] | None:
    return next(readings(report, tool, **params), None)
