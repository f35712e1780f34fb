"""Reconciliation exceptions, what would close each, and the clerks who work through them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from apps.estate import models as tables
from apps.simulator.live.run import OFFICE_HOURS, Run, TmsRefused
from apps.simulator.live.truth import Fault
from apps.simulator.script import Payment
from apps.simulator.traffic import books
from apps.simulator.world.calendar import HOUR

REMEDIES = {
    "late_presentment": "classify_exception",
    "duplicate": "classify_exception",
    "missing_in_core": "rerun_reconciliation",
    "missing_in_dump": "rerun_reconciliation",
    "amount_mismatch": "",
}
CLERKS_PACE = (10, 0.02)  # closed on a working day: at least so many, or this share of a day's payments


@dataclass(eq=False)
class Case:
    id: int
    kind: str
    settlement_date: date
    due_at: int
    remedy: str  # the tool that would close it, if any would
    on_close: Callable[[], object] = lambda: None
    fault: Fault | None = None
    closed_at: int | None = None
    closed_by: str = ""


class Exceptions:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.raised: list[Case] = []  # since the history ended
        columns = "id, exception_type, settlement_date, sla_due_at"
        self.open = {
            number: Case(number, kind, day, due, remedy_for(kind, is_in_spike=False))
            for number, kind, day, due in run.out.read(tables.ReconException, columns, "status <> 'resolved'")
        }
        for case in [case for case in self.open.values() if case.due_at < run.now]:  # a history has no clerks
            del self.open[case.id]
            run.out.change(tables.ReconException, case.id, status="resolved", resolved_at=case.due_at)
        run.daily(self._plan)

    def add(self, payment: Payment, settlement_date: date, dump_id: int | None, kind: str, fault: Fault | None) -> Case:
        number = books.add_exception(self.run.out, payment, settlement_date, dump_id, kind, self.run.now)
        due = self.run.now + books.EXCEPTION_DUE_AFTER
        case = self.open[number] = Case(number, kind, settlement_date, due, remedy_for(kind, bool(fault)), fault=fault)
        self.raised.append(case)
        return case

    def classify(self, number: int, kind: str) -> None:
        """Its status stays. The TMS's next pass clears a duplicate or late presentment that is rightly confirmed."""
        if number not in self.open:
            raise TmsRefused(f"Exception {number} is not open.")
        case = self.open[number]
        self.run.out.change(tables.ReconException, number, exception_type=kind)
        if case.remedy == "classify_exception" and kind == case.kind:
            self.run.after(HOUR - self.run.now % HOUR, self.close, case, "classify_exception")

    def match_again(self, settlement_date: date) -> None:
        for case in list(self.open.values()):
            if case.settlement_date == settlement_date and case.remedy == "rerun_reconciliation":
                self.close(case, "rerun_reconciliation")

    def close(self, case: Case, by: str) -> None:
        if self.open.pop(case.id, None):
            case.closed_at, case.closed_by = self.run.now, by
            self.run.out.change(tables.ReconException, case.id, status="resolved", resolved_at=self.run.now)
            case.on_close()
            if case.fault and not any(other.fault is case.fault for other in reversed(self.open.values())):
                case.fault.end(self.run.now, by)

    def _plan(self, day: int) -> None:
        if self.run.calendar.date_of(day).weekday() < 5:
            (least, share), (opens, closes) = CLERKS_PACE, OFFICE_HOURS
            count = max(least, round(share * self.run.world.habits.payments_per_day))
            for place in range(1, count + 1):
                self.run.if_ahead(
                    self.run.calendar.at(day, opens + (closes - opens) * place / count), self._close_oldest
                )

    def _close_oldest(self) -> None:
        if self.open and self.run.old_rules.exception_clerks:
            self.close(next(iter(self.open.values())), "people")


def remedy_for(kind: str, is_in_spike: bool) -> str:
    """In a spike the missing side has only come late. A lone missing row is really missing."""
    remedy = REMEDIES[kind]
    return remedy if is_in_spike or remedy == "classify_exception" else ""
