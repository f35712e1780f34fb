"""Plays a script from its first day to the present."""

from collections import Counter
from dataclasses import dataclass

from apps.estate.models import EstateModel
from apps.simulator.recorder import Recorder
from apps.simulator.script import Payment, Script
from apps.simulator.storage import EstateWriter
from apps.simulator.traffic import presence
from apps.simulator.traffic.pushes import PushRecorder
from apps.simulator.traffic.registers import record_registers
from apps.simulator.traffic.risk import RiskDesk
from apps.simulator.traffic.rollouts import record_rollouts
from apps.simulator.traffic.sales import Sales
from apps.simulator.traffic.settlement import Settlement
from apps.simulator.world.fleet import Terminal


@dataclass
class Handover:
    """What a live estate needs to carry a history on."""

    last_ids: Counter[type[EstateModel]]
    silent_since: dict[Terminal, int]
    next_rrn: int
    unsettled: dict[int, list[Payment]]  # approved payments, by day
    to_pay_again: list[tuple[int, str, int]]


def record_history(script: Script, writer: EstateWriter, unsettled_days: int = 0) -> Handover:
    """Into empty databases. Only one day's payments are in memory at a time.

    The settlement runs of the last `unsettled_days` are left for a live estate to play.
    """
    out, today, unsettled = Recorder(writer), script.world.calendar.today, {}
    out.begin()
    silent_since = presence.record_status_changes(script, out)
    presence.record_readings(script, out)
    presence.record_logs(script, out)
    PushRecorder(script, out).record()
    record_rollouts(script, out)
    record_registers(script, out, silent_since)
    sales, risk, settlement = Sales(script, out), RiskDesk(script, out), Settlement(script, out)
    risk.record_rules()
    for day in range(today + 1):
        approved = sales.record_day(day)
        risk.flag(day, approved)
        if day > today - unsettled_days:
            unsettled[day] = approved
            settlement.record_unsettled_day(day, approved)
        else:
            settlement.record_day(day, approved)
        risk.record_hits(approved)
    out.finish()
    return Handover(out.last_ids, silent_since, next(sales.rrns), unsettled, settlement.to_pay_again)
