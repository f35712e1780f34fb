"""A payment's way from the switch to the bank, with the break marked."""

from dataclasses import dataclass
from typing import Any, ClassVar

from apps.console.pictures import Picture, picture, reading
from apps.domains.payments.tools import trace_transaction
from apps.estate.facts.tracing.findings import NAMES, State
from apps.estate.facts.tracing.results import HopRow, TraceResult
from apps.investigations.report import Report

LOOKS = {State.PRESENT: "passed", State.PENDING: "waiting", State.UNRESOLVED: "unknown"}


@dataclass(frozen=True)
class Hops:
    trace: TraceResult
    title: ClassVar = "From the switch to the bank"
    template: ClassVar = "pictures/hops.html"

    def layout(self) -> dict[str, Any]:
        return {"hops": [{"name": NAMES[row.hop], "row": row, "look": self._look(row)} for row in self.trace.hops]}

    def _look(self, row: HopRow) -> str:
        return "broken" if row.hop is self.trace.first_break else LOOKS.get(row.state, "unreached")


@picture(rank=1)
def hops(report: Report) -> Picture | None:
    found = reading(report, trace_transaction)
    return Picture(Hops(found.data), [found.id]) if found and found.data.payment else None
