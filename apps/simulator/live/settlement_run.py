"""One settlement run, step by step. It keeps to the history's timetable unless someone steps in."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from apps.estate import models as tables
from apps.simulator.live.exceptions import Case, Exceptions
from apps.simulator.live.jobs import Job, Jobs
from apps.simulator.live.payouts import Payouts
from apps.simulator.live.run import Run
from apps.simulator.live.trade import Trade
from apps.simulator.live.truth import Fault
from apps.simulator.script import Disruption, Fate, Payment
from apps.simulator.traffic import books
from apps.simulator.traffic.history import Handover
from apps.simulator.traffic.settlement import LEFT_OUT_OF_MIS, PAYOUT_FATES, UNMATCHED
from apps.simulator.traffic.timetable import DUE_HOURS, JOB_ERRORS, PARSE_ERRORS, PARSING, Timetable
from apps.simulator.world.calendar import MINUTE

BEGINS_AT = 2.5  # the hour by which its disruption, if any, is settled
CHECKPOINTS_SET_AT = 0.25


class BackOffice:
    """What every settlement run works with, and what one leaves to the next."""

    def __init__(self, run: Run, trade: Trade, jobs: Jobs, handover: Handover) -> None:
        self.run, self.trade, self.jobs = run, trade, jobs
        self.exceptions, self.payouts = Exceptions(run), Payouts(run, jobs, handover.to_pay_again)
        self.matched: list[Payment] = []  # and not yet in an MIS
        self.withheld: list[Payment] = []


class SettlementRun:
    def __init__(self, office: BackOffice, day: int) -> None:
        self.office, self.run, self.out, self.day = office, office.run, office.run.out, day
        self.date = self.run.calendar.date_of(day)
        self.due = {name: self.run.calendar.at(day + 1, hour) for name, hour in DUE_HOURS.items()}
        self.completed: dict[str, int] = {}
        self.disruption = self.run.script.disruptions.get(day, Disruption())
        self.fault: Fault | None = None
        self.recon: Job | None = None
        self.withheld_share = 0.0  # of its payments, which come a day late, in the next run's dumps
        self._checkpoint_ids: dict[str, int] = {}
        self._dump_ids: dict[Payment, int | None] = {}
        self._parsed: set[str] = set()
        self._spike: set[Payment] = set()
        self._matched: set[Payment] = set()
        self._self_closing: list[Case] = []
        self._is_mended = False
        self._luck = self.run.luck("settlement details", day)
        self.run.at(self.run.calendar.at(day + 1, CHECKPOINTS_SET_AT), self._set_checkpoints)
        self.run.at(self.run.calendar.at(day + 1, BEGINS_AT), self._begin)

    def _set_checkpoints(self) -> None:
        for name, due in self.due.items():
            number = self.out.add(tables.Checkpoint, settlement_date=self.date, checkpoint=name, due_at=due)
            self._checkpoint_ids[name] = number

    def _begin(self) -> None:
        run, disruption = self.run, self.disruption
        self._gather_payments()
        self.plan, self.calm = (
            Timetable(run.world, self.day, each, run.luck("timetable", self.day)) for each in (disruption, Disruption())
        )
        if source := disruption.malformed_dump:
            run.at(self.plan.first_arrival[source], self._receive, source, True)
        for source, arrival in self.plan.arrival.items():
            run.at(arrival, self._receive, source, False)
        run.at(self.plan.recon.queued, self._queue_recon)

    @property
    def _spike_type(self) -> str:
        return self.fault.culprit.get("exception_type", "") if self.fault else "duplicate"

    def _gather_payments(self) -> None:
        own, late = self.office.trade.approved.pop(self.day, []), self.office.withheld
        self.office.withheld = self._some_of(own, self.withheld_share)
        withheld = set(self.office.withheld)
        own = [payment for payment in own if payment not in withheld]
        self.payments, self._spike = late + own, set(late or self._some_of(own, self.disruption.exception_share))

    def _some_of(self, payments: list[Payment], share: float) -> list[Payment]:
        sound = (payment for payment in payments if share and payment.fate is Fate.SETTLES and payment.core_id)
        return [each for each in sound if self.run.luck("exception", each.terminal.serial, each.at).random() < share]

    def _receive(self, source: str, is_malformed: bool) -> None:
        number = self.out.add(
            tables.DumpFile,
            dump_source=source,
            settlement_date=self.date,
            file_name=self.plan.file_name(source),
            status="received",
            received_at=self.run.now,
        )
        if is_malformed:
            error = self._luck.choice(PARSE_ERRORS)
            self.run.after(MINUTE, partial(self.out.change, tables.DumpFile, number, status="failed", error=error))
        else:
            self.run.after(PARSING, self._parse, source, number)

    def _parse(self, source: str, number: int) -> None:
        own = [payment for payment in self.payments if books.source_of(payment) == source]
        self._dump_ids |= {payment: books.add_to_dump(self.out, payment, self.date) for payment in own}
        rows = sum(self._dump_ids[payment] is not None for payment in own)
        for payment in filter(self._spike.__contains__, own):
            if self._spike_type == "duplicate":
                books.add_to_dump(self.out, payment, self.date)
                rows += 1
            elif self._spike_type == "amount_mismatch":
                self._set_dumped_amount(payment, payment.cents - books.SLIP_CENTS)
        self.out.change(tables.DumpFile, number, status="parsed", row_count=rows, parsed_at=self.run.now)
        self._parsed.add(source)
        if source in (self.disruption.late_dump, self.disruption.malformed_dump):
            self._end_fault("people")

    def _set_dumped_amount(self, payment: Payment, cents: int) -> None:
        self.out.change(books.dump_table(payment), self._dump_ids[payment] or 0, amount=cents)

    def _queue_recon(self) -> None:
        self.recon = self._queue("reconciliation", self._reconciled)
        self.recon.on_start = lambda: self.run.after(self._luck.randint(5 * MINUTE, 15 * MINUTE), self._raise)

    def _queue(self, queue: str, on_end: Callable[[], object]) -> Job:
        planned = self.plan.recon if queue == "reconciliation" else self.plan.report
        job = Job(queue, {"settlement_date": str(self.date)}, planned.run.end - planned.run.start, on_end)
        error = self._luck.choice(JOB_ERRORS)

        def obstacle() -> str | None:
            if len(self._parsed) < len(self.plan.arrival):
                return "** (RuntimeError) input not ready"
            stumbles = self.disruption.has_harmless_retry and queue == "reconciliation" and not job.failures
            return error if stumbles or (self.disruption.failing_queue == queue and not self._is_mended) else None

        def on_retry(by: str) -> None:
            if self.disruption.failing_queue == queue and (
                by == "people" or (self.fault and by in self.fault.remedies)
            ):
                self._is_mended = True
                self._end_fault(by)

        def engineer_steps_in() -> None:
            if job.state in ("retryable", "discarded"):
                self.office.jobs.retry(job.id, "people")
            elif job.state != "completed":
                self.run.after(MINUTE, engineer_steps_in)

        job.obstacle, job.on_retry = obstacle, on_retry
        if planned.failures:
            self.run.at(planned.run.start, engineer_steps_in)
        return self.office.jobs.add(job)

    def _raise(self) -> None:
        for payment in self.payments:
            if payment in self._spike:
                self._raise_in_spike(payment)
            elif kind := books.EXCEPTION_TYPES.get(payment.fate):
                case = self.office.exceptions.add(payment, self.date, self._dump_ids[payment], kind, None)
                if payment.fate is Fate.EXCEPTION_RESOLVED:
                    self._self_closing.append(case)
                elif payment.fate is Fate.EXCEPTION_OPEN:
                    case.on_close = partial(setattr, payment, "fate", Fate.SETTLES)

    def _raise_in_spike(self, payment: Payment) -> None:
        def settle() -> None:
            self._spike.remove(payment)
            self._set_dumped_amount(payment, payment.cents)
            self._match(payment)

        case = self.office.exceptions.add(payment, self.date, self._dump_ids[payment], self._spike_type, self.fault)
        case.on_close = settle

    def _reconciled(self) -> None:
        for payment in self.payments:
            if payment.fate not in UNMATCHED and payment not in self._spike and payment not in self._matched:
                self._match(payment)
        for case in self._self_closing:
            self.office.exceptions.close(case, "itself")
        self._complete("recon")
        start = max(self.run.now + self._luck.randint(2 * MINUTE, 5 * MINUTE), self.calm.report.queued)
        self.run.at(start, self._queue, "settlements", self._generated)

    def _match(self, payment: Payment) -> None:
        self._matched.add(payment)
        if payment.core_id and (dump_id := self._dump_ids[payment]):
            matched = {"match_status": "matched", "matched_at": self.run.now, "core_transaction_id": payment.core_id}
            self.out.change(books.dump_table(payment), dump_id, **matched)
            self.out.change(
                tables.CoreTransaction, payment.core_id, settlement_status="matched", switch_settled_date=self.date
            )
            self.office.matched.append(payment)

    def _generated(self) -> None:
        mis_id = self.out.add(tables.Mis, settlement_date=self.date, status="generated", generated_at=self.run.now)
        payable = [payment for payment in self.office.matched if payment.fate not in LEFT_OUT_OF_MIS]
        self.office.matched = [payment for payment in self.office.matched if payment.fate in LEFT_OUT_OF_MIS]
        net: Counter[str] = Counter()
        for payment in payable:
            net[payment.terminal.merchant.mid] += books.add_to_mis(self.out, payment, mis_id)
            self.out.change(
                tables.CoreTransaction, payment.core_id or 0, settlement_status="settled", settlement_batch_id=mis_id
            )
        self._complete("mis_generated")
        fates = {payment.terminal.merchant.mid: payment.fate for payment in payable if payment.fate in PAYOUT_FATES}
        is_held_up = self.disruption.approval_overrun or self.disruption.is_never_approved
        ready = self.run.now + self._luck.randint(12 * MINUTE, 25 * MINUTE)
        self.run.at(max(ready, (self.plan if is_held_up else self.calm).approved), self._approved, mis_id, net, fates)

    def _approved(self, mis_id: int, net: Counter[str], fates: dict[str, Fate]) -> None:
        self.out.change(tables.Mis, mis_id, status="approved", approved_at=self.run.now)
        self._complete("mis_approved")
        if self.disruption.approval_overrun:
            self._end_fault("people")
        self.run.after(self.plan.batched - self.plan.approved, self.office.payouts.send, self.plan, mis_id, net, fates)

    def _complete(self, checkpoint: str) -> None:
        self.completed[checkpoint] = self.run.now
        self.out.change(tables.Checkpoint, self._checkpoint_ids[checkpoint], completed_at=self.run.now)

    def _end_fault(self, by: str) -> None:
        if self.fault:
            self.fault.end(self.run.now, by)
