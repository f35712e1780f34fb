"""Payments as they are made, the risk rules that hold some, and the desk that decides on those."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, replace

from apps.estate import models as tables
from apps.simulator.live.devices import Devices
from apps.simulator.live.run import Run
from apps.simulator.script import Fate, Payment, RuleChange, Script
from apps.simulator.traffic import books
from apps.simulator.traffic.history import Handover
from apps.simulator.traffic.risk import HELD_RATE, UNMASKED_RATE, add_hit, audit_change, audit_decision
from apps.simulator.traffic.sales import REVERSED_AFTER, Sales, masked_card
from apps.simulator.traffic.settlement import SYNC_DELAY
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.secrets import CARD_NUMBERS
from apps.simulator.world.world import RiskRule

FAR_AHEAD_DAYS = 36_500
USUAL_DECISION = (10 * MINUTE, 3 * HOUR)
FLOODED_DECISION = (4 * HOUR, 30 * HOUR)


@dataclass(eq=False)
class Hit:
    id: int
    rule_id: int
    payment: Payment | None
    is_fraud: bool


class Trade:
    def __init__(self, run: Run, devices: Devices, handover: Handover) -> None:
        self.run, self.devices = run, devices
        self.approved: dict[int, list[Payment]] = defaultdict(list, handover.unsettled)  # by day
        self.hits: dict[int, Hit] = {}
        self.widened: dict[RiskRule, float] = {}  # how many times as often a mistuned rule fires
        # The history's sales stop at its calendar's present, so these get the same days with the present far off.
        far = run.calendar.today + FAR_AHEAD_DAYS
        calendar = replace(run.calendar, now=run.calendar.at(far, 12), today=far)
        self._sales = Sales(Script(replace(run.world, calendar=calendar)), run.out)
        self._sales.rrns = itertools.count(handover.next_rrn, 13)
        self._adopt()
        run.daily(self._plan)

    def pay(self, payment: Payment) -> None:
        if not self.devices.by_serial[payment.terminal.serial].is_online:
            return
        if payment.fate is Fate.REVERSED:  # its rows are committed together with the reversal's
            self.run.after(REVERSED_AFTER, self._record, payment)
        else:
            self._record(payment)

    def set_limit(self, rule: RiskRule, before: int, after: int) -> None:
        self.run.out.change(tables.RiskRule, rule.id, parameters={"limit": after}, updated_at=self.run.now)
        audit_change(self.run.out, RuleChange(self.run.now, rule, before, after))

    def _adopt(self) -> None:
        payments = [payment for day in self.approved.values() for payment in day]
        for payment in payments:
            if payment.core_id is None and payment.fate is not Fate.NOT_SYNCED:
                self.run.at(payment.at + SYNC_DELAY, self._copy_to_core, payment)
        by_core_id = {payment.core_id: payment for payment in payments if payment.core_id}
        planted = {payment.core_id for payment in self.run.script.payments}
        holds = self.run.out.read(tables.RiskHit, "id, rule_id, core_transaction_id, hit_at", "status = 'Hold'")
        for number, rule_id, core_id, hit_at in holds:
            luck = self.run.luck("old hit", number)
            hit = self.hits[number] = Hit(number, rule_id, by_core_id.get(core_id), luck.random() < HELD_RATE)
            if core_id and core_id not in planted:
                self.run.at(hit_at + luck.randint(*USUAL_DECISION), self._decide, hit, core_id)

    def _plan(self, day: int) -> None:
        self._sales.random = self.run.luck("sales", day)
        for payment in self._sales.chance_payments(day):
            self.run.if_ahead(payment.at, self.pay, payment)

    def _record(self, payment: Payment) -> None:
        self._sales.record(payment)
        if payment.fate not in (Fate.DECLINED, Fate.STUCK):
            self.approved[self.run.calendar.day_of(payment.at)].append(payment)
            if payment.fate is not Fate.NOT_SYNCED:
                self.run.at(payment.at + SYNC_DELAY, self._screen, payment)

    def _copy_to_core(self, payment: Payment) -> None:
        books.add_core(self.run.out, payment, self.run.calendar.day_of(payment.at))

    def _screen(self, payment: Payment) -> None:
        luck, habits = self.run.luck("risk", payment.terminal.serial, payment.at), self.run.world.habits
        is_fraud, wait = True, FLOODED_DECISION  # of a payment that a fault has flagged
        if payment.fate is Fate.SETTLES and not (payment.is_qr or payment.flagged_by):
            screened_a_day = habits.payments_per_day * (1 - habits.qr_share) * (1 - habits.decline_rate)
            for rule in self.run.world.risk_rules:
                strength = luck.random() * screened_a_day / rule.hits_per_day
                if strength < self.widened.get(rule, 1):
                    payment.flagged_by, is_fraud = rule, strength < HELD_RATE
                    wait = FLOODED_DECISION if rule in self.widened else USUAL_DECISION
        if payment.flagged_by:
            payment.fate = Fate.HELD
        self._copy_to_core(payment)
        if payment.flagged_by:
            card = luck.choice(CARD_NUMBERS) if luck.random() < UNMASKED_RATE else masked_card(payment)
            number = add_hit(self.run.out, payment.flagged_by.id, payment, card)
            hit = self.hits[number] = Hit(number, payment.flagged_by.id, payment, is_fraud)
            self.run.after(luck.randint(*wait), self._decide, hit, payment.core_id)

    def _decide(self, hit: Hit, core_id: int) -> None:
        status = "Confirmed" if hit.is_fraud else "Released"
        self.run.out.change(tables.RiskHit, hit.id, status=status, decided_at=self.run.now)
        audit_decision(self.run.out, hit.rule_id, hit.id, status, self.run.now)
        if not hit.is_fraud:
            self.run.out.change(tables.CoreTransaction, core_id, risk_hold=False)
            if hit.payment:
                hit.payment.fate = Fate.SETTLES
