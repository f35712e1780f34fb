"""The timetable of a settlement run, and its files, jobs and checkpoints."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Disruption, Span
from apps.simulator.traffic.jobs import record_job
from apps.simulator.world.calendar import DAY, HOUR, MINUTE
from apps.simulator.world.world import World

DUE_HOURS = {"recon": 6.25, "mis_generated": 7.25, "mis_approved": 8.25}
PARSING = 6 * MINUTE
JOB_ERRORS = (
    "** (Postgrex.Error) deadlock detected",
    "** (exit) exited in: GenServer.call(:ledger) time out",
    "** (MatchError) no match of right hand side value: nil",
)
PARSE_ERRORS = ("trailer count does not match", "unexpected end of file", "line 1: unknown header")


@dataclass
class Job:
    queued: int
    run: Span
    failures: list[tuple[int, str]]


class Timetable:
    """Of the run for one settlement day. Its times may lie in the future."""

    def __init__(self, world: World, day: int, disruption: Disruption, random: Random) -> None:
        self.calendar, self.disruption, self.random = world.calendar, disruption, random
        self.date = world.calendar.date_of(day)
        self.due = {name: world.calendar.at(day + 1, hour) for name, hour in DUE_HOURS.items()}
        self.first_arrival = {
            source: world.calendar.at(day + 1, random.uniform(2.7, 3.2)) for source in ("qr", "switch")
        }
        self.arrival = dict(self.first_arrival)
        if disruption.has_harmless_delay:
            self.arrival["qr"] += self._minutes(45, 75)
        self.recon = self._reconciliation(int(world.habits.recon_minutes * MINUTE * random.uniform(0.85, 1.15)))
        self.report = self._report()
        approved = max(self.report.run.end + self._minutes(12, 25), self.due["mis_approved"] - self._minutes(15, 55))
        if disruption.approval_overrun:
            approved = self.due["mis_approved"] + disruption.approval_overrun
        never = world.calendar.now + DAY
        self.approved = never if disruption.is_never_approved else approved
        self.batched = self.approved + self._minutes(5, 15)
        self.transmitted = self.batched + self._minutes(5, 15)
        self.confirmed = never if disruption.is_never_confirmed else self.transmitted + self._minutes(120, 420)

    def _minutes(self, least: int, most: int) -> int:
        return self.random.randint(least * MINUTE, most * MINUTE)

    def _failures(self, start: int, end: int, error: str) -> list[tuple[int, str]]:
        return [(at, error) for at in range(start + MINUTE, end, (end - start) // self.random.randint(3, 6) + 1)]

    def _reconciliation(self, length: int) -> Job:
        disruption = self.disruption
        start = max(self.arrival.values()) + PARSING + self._minutes(2, 8)
        late_end = self.due["recon"] + disruption.overrun
        late_run = Span(late_end - length, late_end)
        if source := disruption.late_dump or disruption.malformed_dump:
            self.arrival[source] = late_run.start - PARSING - self._minutes(2, 8)
            if disruption.recon_retries_meanwhile:
                return Job(
                    start, late_run, self._failures(start, self.arrival[source], "** (RuntimeError) input not ready")
                )
            return Job(late_run.start, late_run, [])
        if disruption.failing_queue == "reconciliation":
            return Job(start, late_run, self._failures(start, late_run.start, self.random.choice(JOB_ERRORS)))
        if disruption.overrun and not disruption.failing_queue:
            return Job(start, Span(start, late_end), [])
        if disruption.has_harmless_retry:
            retry = start + 2 * MINUTE
            return Job(start, Span(retry, retry + length), [(start + MINUTE, self.random.choice(JOB_ERRORS))])
        return Job(start, Span(start, start + length), [])

    def _report(self) -> Job:
        start = max(self.recon.run.end + self._minutes(2, 5), self.due["mis_generated"] - self._minutes(35, 50))
        length = self._minutes(3, 8)
        if self.disruption.failing_queue != "settlements":
            return Job(start, Span(start, start + length), [])
        end = self.due["mis_generated"] + self.disruption.overrun
        return Job(start, Span(end - length, end), self._failures(start, end - length, self.random.choice(JOB_ERRORS)))

    def file_name(self, source: str) -> str:
        return f"EOD-{source.upper()}-{self.date:%y%m%d}.dat"

    def is_parsed(self, source: str) -> bool:
        return self.arrival[source] + PARSING <= self.calendar.now

    def record(self, out: Recorder, dump_rows: Mapping[str, int]) -> None:
        calendar = self.calendar
        for source, arrival in self.arrival.items():
            if source == self.disruption.malformed_dump:
                self._record_file(out, source, self.first_arrival[source], "failed", None)
            if self.is_parsed(source):
                self._record_file(out, source, arrival, "parsed", dump_rows[source])
            elif arrival <= calendar.now:
                self._record_file(out, source, arrival, "received", None)
        payouts = Job(self.batched, Span(self.batched, self.transmitted), [])
        for queue, job in (("reconciliation", self.recon), ("settlements", self.report), ("payouts", payouts)):
            record_job(out, calendar.now, queue, {"settlement_date": str(self.date)}, job.queued, job.run, job.failures)
        if self.due["recon"] - 6 * HOUR <= calendar.now:
            for (name, due), done in zip(
                self.due.items(), (self.recon.run.end, self.report.run.end, self.approved), strict=True
            ):
                out.add(
                    tables.Checkpoint,
                    settlement_date=self.date,
                    checkpoint=name,
                    due_at=due,
                    completed_at=calendar.if_past(done),
                )

    def _record_file(self, out: Recorder, source: str, at: int, status: str, rows: int | None) -> None:
        out.add(
            tables.DumpFile,
            dump_source=source,
            settlement_date=self.date,
            file_name=self.file_name(source),
            status=status,
            row_count=rows,
            error=self.random.choice(PARSE_ERRORS) if status == "failed" else None,
            received_at=at,
            parsed_at=at + PARSING if status == "parsed" else None,
        )
