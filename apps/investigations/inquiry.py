"""One investigation under way: its ledger, its budget and the report that grows from them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic

from apps.core import clock, wording
from apps.estate.errors import SourceUnavailable
from apps.investigations.report import Claim, Event, LedgerEntry, Report
from apps.investigations.scope.subject import Scope
from apps.tools import boundary
from apps.tools.contract import A, R, ReadTool


@dataclass(frozen=True)
class Budget:
    rounds: int = 4
    tool_calls: int = 25


class BudgetReached(Exception):
    pass


@dataclass(frozen=True)
class Evidence(Generic[R]):
    id: str
    data: R


class Unreadable(Exception):
    """A read that failed. The failure is in the ledger, so a report can cite it."""

    def __init__(self, evidence_id: str, reason: SourceUnavailable) -> None:
        super().__init__(str(reason))
        self.id, self.reason = evidence_id, reason


Citable = Evidence[Any] | Unreadable


def cite(text: str, first: Citable, *more: Citable) -> Claim:
    return Claim(text=text, evidence_ids=list(dict.fromkeys(source.id for source in (first, *more))))


class Inquiry:
    def __init__(
        self,
        report: Report,
        caller: boundary.Caller,
        budget: Budget | None = None,
        on_progress: Callable[[Report], None] | None = None,
    ) -> None:
        self.report, self.caller, self.budget = report, caller, budget or Budget()
        self._on_progress = on_progress
        self._earlier_reads: dict[str, Citable] = {}

    @property
    def scope(self) -> Scope:
        return self.report.scope

    def read(self, tool: ReadTool[A, R], **arguments: Any) -> Evidence[R]:
        """Call a tool and enter it in the ledger. A repeated call is served from there, and costs nothing."""
        params = boundary.checked_params(tool, {name: value for name, value in arguments.items() if value is not None})
        key = f"{tool.name} {params}"
        if key not in self._earlier_reads:
            self._earlier_reads[key] = self._call(tool, params)
        outcome = self._earlier_reads[key]
        if isinstance(outcome, Unreadable):
            raise outcome
        return outcome

    def read_if_able(self, tool: ReadTool[A, R], **arguments: Any) -> Evidence[R] | None:
        """For what adds to a report but decides nothing. A failure becomes a limitation."""
        try:
            return self.read(tool, **arguments)
        except Unreadable:
            return None

    def window(self, default: timedelta) -> tuple[datetime, datetime]:
        """The question's window, or else the `default` length up to now, which the report then states."""
        if self.scope.start is None or self.scope.end is None:
            self.scope.start, self.scope.end = clock.now() - default, clock.now()
            self.scope.assumptions.append(f"No time was given, so this covers the last {wording.duration(default)}.")
        return self.scope.start, self.scope.end

    def mark(self, at: datetime, claim: Claim) -> None:
        self.report.timeline.append(Event(at=clock.local(at), text=claim.text, evidence_ids=claim.evidence_ids))

    def mention(self, claim: Claim) -> None:
        self.report.context.append(claim)

    def admit(self, limitation: str) -> None:
        if limitation not in self.report.limitations:
            self.report.limitations.append(limitation)

    def begin_round(self) -> None:
        if self.report.rounds >= self.budget.rounds:
            raise BudgetReached(f"The budget of {wording.count(self.budget.rounds, 'round')} was reached.")
        self.report.rounds += 1

    def announce(self) -> None:
        if self._on_progress:
            self._on_progress(self.report)

    def _call(self, tool: ReadTool[A, R], params: dict[str, Any]) -> Citable:
        if self.report.tool_call_count >= self.budget.tool_calls:
            raise BudgetReached(f"The budget of {wording.count(self.budget.tool_calls, 'tool call')} was reached.")
        self.report.tool_call_count += 1
        try:
            reading = boundary.read(tool, params, self.caller)
        except SourceUnavailable as reason:
            self.admit(str(reason))
            return Unreadable(self._enter(tool.name, params, 0, str(reason), unavailable_result(reason)), reason)
        result = reading.result
        for note in result.notes:
            self.admit(note)
        return Evidence(self._enter(tool.name, params, result.row_count(), result.summary(), reading.as_json), result)

    def _enter(self, tool: str, params: dict[str, Any], row_count: int, summary: str, result: dict[str, Any]) -> str:
        evidence_id = f"E{len(self.report.evidence) + 1}"
        self.report.evidence.append(
            LedgerEntry(
                id=evidence_id,
                tool=tool,
                params=params,
                row_count=row_count,
                summary=summary,
                at=clock.now(),
                result=result,
            )
        )
        self.announce()
        return evidence_id


def unavailable_result(reason: SourceUnavailable) -> dict[str, Any]:
    return {"unavailable": str(reason)}
