from apps.simulator.live.devices import Devices
from apps.simulator.live.gauges import Gauges
from apps.simulator.live.jobs import Jobs
from apps.simulator.live.pushes import Pushes
from apps.simulator.live.rollouts import Rollouts
from apps.simulator.live.run import Run
from apps.simulator.live.settlement import Settlement
from apps.simulator.live.templates import Templates
from apps.simulator.live.trade import Trade
from apps.simulator.traffic.history import Handover


class Parts:
    """The machinery on which faults and actions work."""

    def __init__(self, run: Run, handover: Handover) -> None:
        self.run = run
        self.devices = Devices(run, handover.silent_since)
        self.jobs = Jobs(run)
        self.templates = Templates(run)
        self.pushes = Pushes(run, self.devices, self.templates, self.jobs)
        self.rollouts = Rollouts(run, self.devices)
        self.trade = Trade(run, self.devices, handover)
        self.settlement = Settlement(run, self.trade, self.jobs, handover)
        self.gauges = Gauges(run)
