"""One investigation under way: its ledger, its budget and the report that grows from them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic

from django.db import connection, connections

from apps.core import clock, wording
from apps.estate import standing
from apps.estate.errors import SourceUnavailable
from apps.estate.standing.watch import Watch
from apps.investigations.report import Claim, Event, LedgerEntry, Report
from apps.investigations.scope.subject import Scope
from apps.tools import boundary
from apps.tools.contract import A, R, ReadTool

PARALLEL_READS = 4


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
Fetched = boundary.ToolAnswer[Any] | SourceUnavailable | boundary.BadArguments


@dataclass(frozen=True)
class Read:
    tool: ReadTool[Any, Any]
    params: dict[str, Any]

    @classmethod
    def of(cls, tool: ReadTool[Any, Any], arguments: Mapping[str, Any]) -> "Read":
        """Raises BadArguments."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return cls(tool, boundary.checked_params(tool, given))

    @property
    def key(self) -> str:
        return f"{self.tool.name} {self.params}"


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
        self._earlier_reads: dict[str, Citable | boundary.BadArguments] = {}
        self._met: dict[str, Watch] = {}  # the faulty sources behind each read
        self._shared: dict[Hashable, Any] = {}

    @property
    def scope(self) -> Scope:
        return self.report.scope

    @property
    def calls_left(self) -> int:
        return self.budget.tool_calls - self.report.tool_call_count

    def read(self, tool: ReadTool[A, R], **arguments: Any) -> Evidence[R]:
        """Call a tool and enter it in the ledger. A repeated call is served from there, and costs nothing."""
        [outcome] = self.read_together([Read.of(tool, arguments)])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def read_together(self, reads: Sequence[Read]) -> list[Citable | boundary.BadArguments | BudgetReached]:
        """Each read's outcome. They run side by side, and enter the ledger in the order given."""
        new = list({read.key: read for read in reads if read.key not in self._earlier_reads}.values())
        affordable = new[: max(self.calls_left, 0)]
        self.report.tool_call_count += len(affordable)
        for read, fetched in zip(affordable, self._fetch_all(affordable), strict=True):
            self._earlier_reads[read.key] = self._record(read, fetched)
        for read in reads:
            self._met.get(read.key, Watch()).pass_on()
        spent = BudgetReached(f"The budget of {wording.count(self.budget.tool_calls, 'tool call')} was reached.")
        return [self._earlier_reads.get(read.key, spent) for read in reads]

    @contextmanager
    def aside(self, question: str) -> Iterator["Inquiry"]:
        """An inquiry into another question, with a report of its own but this one's ledger and budget of calls."""
        report = Report(question=question, as_of=self.report.as_of, tool_call_count=self.report.tool_call_count)
        report.evidence = self.report.evidence
        other = Inquiry(report, self.caller, self.budget, lambda _: self.announce())
        other._earlier_reads, other._met, other._shared = self._earlier_reads, self._met, self._shared
        try:
            yield other
        finally:
            self.report.tool_call_count = report.tool_call_count

    def read_if_able(self, tool: ReadTool[A, R], **arguments: Any) -> Evidence[R] | None:
        """For what adds to a report but decides nothing. A failure becomes a limitation."""
        try:
            with standing.watching():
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

    def _fetch_all(self, reads: Sequence[Read]) -> list[Fetched]:
        # Each call is recorded, and inside a transaction another thread's write would wait on this one's lock.
        if len(reads) < 2 or connection.in_atomic_block:
            return [self._fetch(read) for read in reads]
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            running = [pool.submit(copy_context().run, self._fetch_in_thread, read) for read in reads]
        return [future.result() for future in running]

    def _fetch_in_thread(self, read: Read) -> Fetched:
        try:
            return self._fetch(read)
        finally:
            connections.close_all()

    def _fetch(self, read: Read) -> Fetched:
        try:
            with standing.watching() as self._met[read.key]:
                return boundary.read(read.tool, read.params, self.caller, shared=self._shared)
        except (SourceUnavailable, boundary.BadArguments) as failure:
            return failure

    def _record(self, read: Read, fetched: Fetched) -> Citable | boundary.BadArguments:
        if isinstance(fetched, boundary.BadArguments):
            return fetched
        name, params = read.tool.name, read.params
        if isinstance(fetched, SourceUnavailable):
            self.admit(str(fetched))
            return Unreadable(self._enter(name, params, 0, str(fetched), unavailable_result(fetched)), fetched)
        result = fetched.result
        for note in result.notes:
            self.admit(note)
        return Evidence(self._enter(name, params, result.row_count(), result.summary(), fetched.as_json), result)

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
