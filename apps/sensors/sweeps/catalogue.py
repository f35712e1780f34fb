"""Every sweep. Silence is first, so that an outage is known before the pushes that it strands."""

from apps.sensors.sweeps.clocks import CLOCKS
from apps.sensors.sweeps.contract import Sweep
from apps.sensors.sweeps.drift import DRIFT
from apps.sensors.sweeps.exceptions import EXCEPTIONS
from apps.sensors.sweeps.flapping import FLAPPING
from apps.sensors.sweeps.jobs import JOBS
from apps.sensors.sweeps.mornings import CHECKPOINT_SWEEP, DUMPS
from apps.sensors.sweeps.pushes import PUSHES
from apps.sensors.sweeps.risk import FLOODS, HOLDS
from apps.sensors.sweeps.silence import SILENCE
from apps.sensors.sweeps.upgrades import UPGRADES

SWEEPS = (SILENCE, FLAPPING, CLOCKS, DRIFT, PUSHES, UPGRADES, DUMPS, JOBS, EXCEPTIONS, CHECKPOINT_SWEEP, FLOODS, HOLDS)


def task_name(sweep: Sweep) -> str:
    return f"sweep.{sweep.name}"
