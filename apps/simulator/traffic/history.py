"""Plays a script from its first day to the present."""

from apps.simulator.recorder import Recorder
from apps.simulator.script import Script
from apps.simulator.storage import EstateWriter
from apps.simulator.traffic import presence
from apps.simulator.traffic.pushes import PushRecorder
from apps.simulator.traffic.registers import record_registers
from apps.simulator.traffic.risk import RiskDesk
from apps.simulator.traffic.rollouts import record_rollouts
from apps.simulator.traffic.sales import Sales
from apps.simulator.traffic.settlement import Settlement


def record_history(script: Script, writer: EstateWriter) -> None:
    """Into empty databases. Only one day's payments are in memory at a time."""
    out = Recorder(writer)
    out.begin()
    silent_since = presence.record_status_changes(script, out)
    presence.record_readings(script, out)
    presence.record_logs(script, out)
    PushRecorder(script, out).record()
    record_rollouts(script, out)
    record_registers(script, out, silent_since)
    sales, risk, settlement = Sales(script, out), RiskDesk(script, out), Settlement(script, out)
    risk.record_rules()
    for day in range(script.world.calendar.today + 1):
        approved = sales.record_day(day)
        risk.flag(day, approved)
        settlement.record_day(day, approved)
        risk.record_hits(approved)
    out.finish()
