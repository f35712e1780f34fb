"""A day's payments, and their rows at the switch and the Cloud Layer."""

import itertools
from collections import defaultdict
from random import Random
from typing import Any

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Fate, Payment, Script, Storm
from apps.simulator.world import names
from apps.simulator.world.calendar import HOUR
from apps.simulator.world.secrets import CARD_HASH, CIPHERTEXT

HOUR_WEIGHTS = (1, 1, 0.5, 0.5, 0.5, 1, 2, 5, 10, 14, 17, 19, 22, 22, 19, 18, 19, 21, 21, 17, 12, 7, 4, 2)
WEEKDAY_WEIGHTS = (0.9, 0.92, 0.95, 1, 1.13, 1.18, 0.92)
USUAL_DECLINES = ("51",) * 9 + ("05",) * 5 + ("55", "55", "54", "61", "91", "96")
QR_DECLINE_RATE, QR_STUCK_RATE = 0.025, 0.005
REVERSED_AFTER = 70
# How often chance spoils a payment that was approved.
MISHAPS = {
    Fate.REVERSED: 0.003,
    Fate.NOT_IN_DUMP: 0.0002,
    Fate.NOT_SYNCED: 0.0002,
    Fate.DUMP_DIFFERS: 0.0002,
    Fate.EXCEPTION_OPEN: 0.0004,
    Fate.PAYOUT_REPEATED: 0.0005,
}
LOOSE_ENDS = {Fate.NOT_IN_DUMP, Fate.NOT_SYNCED, Fate.DUMP_DIFFERS, Fate.EXCEPTION_OPEN, Fate.PAYOUT_REPEATED}


def some_amount(random: Random) -> int:
    return 150 + int(random.lognormvariate(8.2, 0.9))


class Sales:
    def __init__(self, script: Script, out: Recorder) -> None:
        self.script, self.out, self.world = script, out, script.world
        self.random = script.world.random("sales")
        self.busyness = list(itertools.accumulate(terminal.busyness for terminal in self.world.terminals))
        self.rrns = itertools.count(self.random.randrange(10**11, 8 * 10**11), 13)
        self.scripted: dict[int, list[Payment]] = defaultdict(list)
        for payment in script.payments:
            self.scripted[self.world.calendar.day_of(payment.at)].append(payment)

    def record_day(self, day: int) -> list[Payment]:
        """Returns those that were approved."""
        payments = sorted([*self.chance_payments(day), *self.scripted[day]], key=lambda payment: payment.at)
        is_purged = day < self.world.habits.first_unpurged_day
        for payment in payments:
            self.record(payment, is_purged)
        return [payment for payment in payments if payment.fate not in (Fate.DECLINED, Fate.STUCK)]

    def record(self, payment: Payment, is_purged: bool = False) -> None:
        self._identify(payment)
        if payment.is_qr:
            self._record_qr(payment)
        else:
            self._record_card(payment, is_purged)

    def chance_payments(self, day: int) -> list[Payment]:
        world, random, calendar, habits = self.world, self.random, self.world.calendar, self.world.habits
        count = round(
            habits.payments_per_day * WEEKDAY_WEIGHTS[calendar.date_of(day).weekday()] * random.uniform(0.93, 1.07)
        )
        hours = [calendar.at(day, hour) for hour in range(24)]
        storms = [storm for storm in self.script.storms if calendar.day_of(storm.span.start) == day]
        mishaps = MISHAPS | {Fate.EXCEPTION_RESOLVED: habits.exception_rate}
        if habits.is_tidy:
            mishaps = {fate: rate for fate, rate in mishaps.items() if fate not in LOOSE_ENDS}
        payments = []
        for terminal, hour, card_bin, fate in zip(
            random.choices(world.terminals, cum_weights=self.busyness, k=count),
            random.choices(hours, HOUR_WEIGHTS, k=count),
            random.choices(world.bins, range(len(world.bins) + 3, 3, -1), k=count),
            random.choices([*mishaps, Fate.SETTLES], [*mishaps.values(), 1], k=count),
            strict=True,
        ):
            at = hour + int(random.random() * HOUR)
            if at <= calendar.now and self.script.is_online(terminal, at):
                payment = Payment(terminal, at, some_amount(random), random.random() < habits.qr_share, bin=card_bin)
                self._decide(payment, storms)
                is_possible = terminal not in self.script.spared and not (payment.is_qr and fate is Fate.REVERSED)
                if payment.fate is Fate.SETTLES and is_possible:
                    payment.fate = fate
                payments.append(payment)
        return payments

    def _decide(self, payment: Payment, storms: list[Storm]) -> None:
        random, draw = self.random, self.random.random()
        for storm in storms:
            if (
                storm.span.start <= payment.at < storm.span.end
                and storm.reaches(payment)
                and random.random() < storm.rate
            ):
                storm.victims += 1
                payment.fate = Fate.DECLINED if storm.refusals else Fate.STUCK
                payment.refusal = random.choice(storm.refusals or ("",))
                return
        if draw < (QR_DECLINE_RATE if payment.is_qr else self.world.habits.decline_rate):
            payment.fate = Fate.DECLINED
            payment.refusal = random.choice(self.world.qr_rules if payment.is_qr else USUAL_DECLINES)
        elif payment.is_qr and draw > 1 - QR_STUCK_RATE and not self.world.habits.is_tidy:
            payment.fate = Fate.STUCK

    def _identify(self, payment: Payment) -> None:
        terminal = payment.terminal
        terminal.sales += 1
        count = int(terminal.tid) % 4000 + terminal.sales
        payment.rrn = payment.rrn or str(next(self.rrns))
        payment.bin = payment.bin or self.world.bins[0]
        payment.stan = f"{(count + 20_000) % 10**6:06}"
        payment.invoice = payment.retry_of.invoice if payment.retry_of else f"{count % 10**6:06}"
        payment.auth = f"{(count * 611_953 + int(terminal.tid)) % 10**6:06}"  # never repeats on one terminal

    def _record_qr(self, payment: Payment) -> None:
        status = {Fate.DECLINED: "declined", Fate.STUCK: "pending"}.get(payment.fate, "success")
        payment.source_id = self.out.add(
            tables.QrPayment,
            tid=payment.terminal.tid,
            merchant_mid=payment.terminal.merchant.mid,
            rrn=payment.rrn,
            auth_number=payment.auth if status == "success" else None,
            invoice_number=payment.invoice,
            scheme_reference_no=f"W{payment.rrn[2:]}",
            amount=payment.cents,
            status=status,
            decline_rule=payment.refusal or None,
            inserted_at=payment.at,
        )

    def _record_card(self, payment: Payment, is_purged: bool) -> None:
        is_declined, merchant = payment.fate is Fate.DECLINED, payment.terminal.merchant
        ciphertext = CIPHERTEXT + payment.stan
        shared: dict[str, Any] = {
            "s_tid": payment.terminal.tid,
            "s_mid": merchant.mid,
            "s_tid_stan": payment.stan,
            "reference_no": payment.rrn,
            "response_code": payment.refusal or "00",
            "total_amount": payment.cents,
            "masked_card_no": masked_card(payment),
            "encrypted_pan": ciphertext,
            "hash_pan": CARD_HASH + payment.stan,
        }
        if payment.fate in (Fate.REVERSED, Fate.REVERSAL_FAILS):
            status = "COMPLETED" if payment.fate is Fate.REVERSED else "FAILED"
            self.out.add(
                tables.Reversal,
                status=status,
                created_at=min(payment.at + REVERSED_AFTER, self.world.calendar.now),
                **shared,
            )
        if is_purged and not is_declined:
            payment.source_id = self.out.next_id(tables.ApprovedPayment)
            return
        payment.source_id = self.out.add(
            tables.FailedPayment if is_declined else tables.ApprovedPayment,
            s_tid_invoice_no=payment.invoice,
            acquirer_reference_no=None if is_declined else f"R{payment.rrn[1:]}",
            approval_code=None if is_declined else payment.auth,
            currency_code=self.world.currency,
            mcc_code=names.TRADES[merchant.trade][1],
            encrypted_track2=ciphertext,
            encrypted_expiry=ciphertext,
            created_at=payment.at,
            **shared,
        )


def masked_card(payment: Payment) -> str:
    return f"{payment.bin}******{payment.auth[-4:]}"
