"""The run of settlement mornings, and what passes from one to the next."""

from datetime import date
from functools import partial

from apps.simulator.live.jobs import Job, Jobs
from apps.simulator.live.morning import BEGINS_AT, BackOffice, LiveMorning
from apps.simulator.live.run import Run, TmsRefused
from apps.simulator.live.trade import Trade
from apps.simulator.script import Trouble
from apps.simulator.traffic.history import Handover
from apps.simulator.world.calendar import MINUTE

HARMLESS_RETRY_RATE = 0.1


class Settlement(BackOffice):
    def __init__(self, run: Run, trade: Trade, jobs: Jobs, handover: Handover) -> None:
        super().__init__(run, trade, jobs, handover)
        self.mornings: dict[int, LiveMorning] = {}  # by settlement day
        run.now = run.calendar.at(run.calendar.today)  # this morning is played from its start
        self._morning_of(run.calendar.today - 1)
        run.daily(self._morning_of)
        run.now = run.began

    def next_untroubled(self) -> LiveMorning:
        day = self.run.calendar.day_of(self.run.now) - 1
        while self.run.calendar.at(day + 1, BEGINS_AT) <= self.run.now or self._morning_of(day).fault:
            day += 1
        return self._morning_of(day)

    def reconcile_again(self, settlement_date: date) -> None:
        day = (settlement_date - self.run.calendar.date_of(0)).days
        morning = self.mornings.get(day)
        if morning and morning.recon and morning.recon.state != "completed":
            self.jobs.retry(morning.recon.id, "rerun_reconciliation")
            return
        if not 0 <= day < self.run.calendar.day_of(self.run.now) or (morning and not morning.recon):
            raise TmsRefused(f"{settlement_date} has not been reconciled yet.")
        seconds = self.run.world.habits.recon_minutes * MINUTE
        done = partial(self.exceptions.match_again, settlement_date)
        self.jobs.add(Job("reconciliation", {"settlement_date": str(settlement_date)}, seconds, done))

    def _morning_of(self, day: int) -> LiveMorning:
        if day not in self.mornings:
            if day >= self.run.calendar.today and self.run.luck("stumble", day).random() < HARMLESS_RETRY_RATE:
                self.run.script.troubles[day] = Trouble(has_harmless_retry=True)
            self.mornings[day] = LiveMorning(self, day)
        return self.mornings[day]
