"""Every sweep. Silence is first, so that an outage is known before the pushes that it strands."""

from apps.sensors.mqtt.hastening import hastened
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

_OF_TERMINALS = (SILENCE, FLAPPING, CLOCKS, DRIFT, PUSHES, UPGRADES)
SWEEPS = (*map(hastened, _OF_TERMINALS), DUMPS, JOBS, EXCEPTIONS, CHECKPOINT_SWEEP, FLOODS, HOLDS)


def task_name(sweep: Sweep) -> str:
    return f"sweep.{sweep.name}"
