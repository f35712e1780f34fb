"""A report's pictures. Each is drawn from its ledger alone, so it shows what was read then, and cites it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from apps.console.templatetags.charts import Drawable
from apps.core import clock
from apps.core.discovery import import_everywhere
from apps.investigations.inquiry import Evidence
from apps.investigations.report import Report
from apps.tools.contract import R, ReadTool


@dataclass(frozen=True)
class Picture:
    drawing: Drawable
    evidence_ids: list[str]


Painter = Callable[[Report], Picture | None]
_painters: list[tuple[int, Painter]] = []


def picture(*, rank: int) -> Callable[[Painter], Painter]:
    """Declare one in `pictures`. It returns None for a report that has nothing for it. The lowest rank is first."""

    def register(painter: Painter) -> Painter:
        _painters.append((rank, painter))
        return painter

    return register


def pictures_of(report: Report) -> list[Picture]:
    import_everywhere("pictures")
    with clock.stopped_at(report.as_of):
        painted = [painter(report) for _, painter in sorted(_painters, key=lambda pair: pair[0])]
    return [found for found in painted if found]


def readings(report: Report, tool: ReadTool[Any, R], **params: Any) -> Iterator[Evidence[R]]:
    """A tool's results in the ledger, in order, from the calls that had these arguments."""
    for entry in report.evidence:
        if entry.tool == tool.name and all(entry.params.get(name) == value for name, value in params.items()):
            with suppress(ValidationError):  # a read that failed, or one from an older version of the tool
                yield Evidence(entry.id, tool.result.model_validate(entry.result))


def reading(report: Report, tool: ReadTool[Any, R], **params: Any) -> Evidence[R] | None:
    return next(readings(report, tool, **params), None)
