"""Each sweep is a periodic task of its own, so that one that cannot read its tables stops no other."""

from apps.core.periodic import Postponed, periodic
from apps.estate.errors import SourceUnavailable
from apps.sensors.sweeps.catalogue import SWEEPS, task_name
from apps.sensors.sweeps.contract import Sweep
from apps.sensors.sweeps.running import run_sweep


def _schedule(sweep: Sweep) -> None:
    @periodic(every=sweep.every, name=task_name(sweep))
    def run() -> None:
        try:
            run_sweep(sweep)
        except SourceUnavailable as failure:
            raise Postponed(str(failure)) from failure


for _sweep in SWEEPS:
    _schedule(_sweep)
