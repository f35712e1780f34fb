"""An approved MIS on its way to the bank."""

from collections import Counter
from functools import partial

from apps.estate import models as tables
from apps.simulator.live.jobs import Job, Jobs
from apps.simulator.live.run import Run
from apps.simulator.script import Fate
from apps.simulator.traffic.settlement import RETURNED_BY_BANK
from apps.simulator.traffic.timetable import Timetable
from apps.simulator.world.secrets import IBAN

Item = tuple[int, str, int]  # an MIS, a merchant, and cents


class Payouts:
    def __init__(self, run: Run, jobs: Jobs, to_pay_again: list[Item]) -> None:
        self.run, self.jobs, self.to_pay_again = run, jobs, to_pay_again

    def send(self, plan: Timetable, mis_id: int, net: Counter[str], fates: dict[str, Fate]) -> None:
        out = self.run.out
        batch_id = out.add(tables.PayoutBatch, status="created", inserted_at=self.run.now)
        items, self.to_pay_again = [*self.to_pay_again, *((mis_id, mid, cents) for mid, cents in net.items())], []
        rows = {
            out.add(
                tables.PayoutItem,
                payout_batch_id=batch_id,
                settlement_mis_id=item_mis_id,
                merchant_mid=mid,
                payout_amount=cents,
                status="pending",
                beneficiary_iban=IBAN,
            ): (item_mis_id, mid, cents)
            for item_mis_id, mid, cents in items
        }
        returned = {(mis_id, mid) for mid, fate in fates.items() if fate is Fate.PAYOUT_REPEATED}

        def transmitted() -> None:
            out.change(tables.PayoutBatch, batch_id, status="transmitted", transmitted_at=self.run.now)
            self.run.after(abs(plan.confirmed - plan.transmitted), partial(self._confirm, batch_id, rows, returned))

        self.jobs.add(Job("payouts", {"settlement_date": str(plan.date)}, plan.transmitted - plan.batched, transmitted))

    def _confirm(self, batch_id: int, rows: dict[int, Item], returned: set[tuple[int, str]]) -> None:
        out, luck = self.run.out, self.run.luck("bank", batch_id)
        out.change(tables.PayoutBatch, batch_id, status="confirmed", confirmed_at=self.run.now)
        for number, item in rows.items():
            if item[:2] in returned:
                out.change(tables.PayoutItem, number, status="failed", failure_reason=RETURNED_BY_BANK)
                self.to_pay_again.append(item)
            else:
                out.change(tables.PayoutItem, number, status="paid", bank_transfer_ref=f"TRF{luck.getrandbits(36):09X}")
