"""The sensors' recurring work."""

from datetime import timedelta

from django.conf import settings

from apps.core import clock
from apps.core.periodic import Postponed, Task, periodic
from apps.core.retention import prune
from apps.estate.errors import SourceUnavailable
from apps.sensors.models import Observation
from apps.sensors.sweeps.contract import Sweep, all_sweeps
from apps.sensors.sweeps.running import run_sweep


def _task_of(sweep: Sweep) -> Task:
    """One for each, so that a sweep which cannot read its tables stops no other."""

    @periodic(every=sweep.every, name=sweep.task_name)
    def run() -> None:
        try:
            run_sweep(sweep)
        except SourceUnavailable as failure:
            raise Postponed(str(failure)) from failure

    return run


SWEEP_TASKS = tuple(map(_task_of, all_sweeps()))


@periodic(every=timedelta(hours=1))
def prune_observations() -> None:
    """One that triage has not seen is kept, however old."""
    cutoff = clock.now() - timedelta(days=settings.OBSERVATION_DAYS)
    prune(Observation.objects.filter(received_at__lt=cutoff, triaged=True), "received_at")
