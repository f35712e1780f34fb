"""Every sweep: on a portal that knows nothing, looking afresh, and with nothing changed."""

from collections.abc import Iterator

from apps.agents.incidents.triage import triage
from apps.core import clock
from apps.sensors.models import Cursor, Observation
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep
from apps.simulator.bench.measures import Measure, at_most, in_turns, noted, seconds_for
from apps.simulator.bench.plan import Plan


def measure(plan: Plan) -> Iterator[Measure]:
    with clock.stopped_at(None):
        first = seconds_for(_sweep)
        raised = f"{Observation.objects.count():,} observations"
        yield at_most("first sweep of a new portal", first, "s", 10, raised)
        yield noted("triage of the first sweep", seconds_for(triage), "s", raised)
        seconds = in_turns(plan.rounds, {"full": _sweep_afresh, "unchanged": _sweep})
    yield at_most("full sweep", seconds["full"], "s", 10)
    yield at_most("sweep with nothing changed", seconds["unchanged"], "s", 1)


def _sweep() -> None:
    for sweep in all_sweeps():
        run_sweep(sweep)


def _sweep_afresh() -> None:
    Cursor.objects.update(change_marker="")
    _sweep()
