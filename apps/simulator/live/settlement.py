"""The daily settlement runs, and what passes from one to the next."""

from datetime import date
from functools import partial

from apps.simulator.live.jobs import Job, Jobs
from apps.simulator.live.run import Run, TmsRefused
from apps.simulator.live.settlement_run import BEGINS_AT, BackOffice, SettlementRun
from apps.simulator.live.trade import Trade
from apps.simulator.script import Disruption
from apps.simulator.traffic.history import Handover
from apps.simulator.world.calendar import MINUTE

HARMLESS_RETRY_RATE = 0.1


class Settlement(BackOffice):
    def __init__(self, run: Run, trade: Trade, jobs: Jobs, handover: Handover) -> None:
        super().__init__(run, trade, jobs, handover)
        self.runs: dict[int, SettlementRun] = {}  # by settlement day
        run.now = run.calendar.at(run.calendar.today)  # today's settlement run is played from its start
        self._run_of(run.calendar.today - 1)
        run.daily(self._run_of)
        run.now = run.began

    def next_untroubled(self, days_of_notice: int = 0) -> SettlementRun:
        """So many runs before it have yet to begin too."""
        day = self.run.calendar.day_of(self.run.now) - 1
        while self.run.calendar.at(day + 1 - days_of_notice, BEGINS_AT) <= self.run.now or self._run_of(day).fault:
            day += 1
        return self._run_of(day)

    def run_before(self, later: SettlementRun) -> SettlementRun:
        return self._run_of(later.day - 1)

    def reconcile_again(self, settlement_date: date) -> None:
        day = (settlement_date - self.run.calendar.date_of(0)).days
        settling = self.runs.get(day)
        if settling and settling.recon and settling.recon.state != "completed":
            self.jobs.retry(settling.recon.id, "rerun_reconciliation")
            return
        if not 0 <= day < self.run.calendar.day_of(self.run.now) or (settling and not settling.recon):
            raise TmsRefused(f"{settlement_date} has not been reconciled yet.")
        seconds = self.run.world.habits.recon_minutes * MINUTE
        done = partial(self.exceptions.match_again, settlement_date)
        self.jobs.add(Job("reconciliation", {"settlement_date": str(settlement_date)}, seconds, done))

    def _run_of(self, day: int) -> SettlementRun:
        if day not in self.runs:
            if day >= self.run.calendar.today and self.run.luck("stumble", day).random() < HARMLESS_RETRY_RATE:
                self.run.script.disruptions[day] = Disruption(has_harmless_retry=True)
            self.runs[day] = SettlementRun(self, day)
        return self.runs[day]
