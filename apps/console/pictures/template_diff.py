"""What a template changed from the version before it."""

from dataclasses import dataclass
from typing import Any, ClassVar

from apps.console.pictures import Picture, picture, reading
from apps.domains.config.tools import diff_versions
from apps.estate.facts.config.templates import VersionDiff
from apps.investigations.report import Report

MOST_CHANGES = 12


@dataclass(frozen=True)
class Diff:
    title: str
    diff: VersionDiff
    template: ClassVar = "pictures/diff.html"

    def layout(self) -> dict[str, Any]:
        changes = self.diff.changes[:MOST_CHANGES]
        return {"diff": self.diff, "changes": changes, "more": self.diff.change_count - len(changes)}


@picture(rank=6)
def template_diff(report: Report) -> Picture | None:
    found = reading(report, diff_versions)
    if not (found and found.data.template and found.data.changes):
        return None
    return Picture(Diff(f"What template {found.data.template.template_id} changed", found.data), [found.id])
