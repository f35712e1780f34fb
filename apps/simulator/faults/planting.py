"""Plants every kind of incident for which an estate has room."""

from collections.abc import Sequence
from contextlib import suppress

from apps.simulator.faults import offline, payments, push, risk, rollout, scope, sla, txn
from apps.simulator.faults.incident import Incident
from apps.simulator.faults.stage import Fault, NoRoom, Stage
from apps.simulator.script import Script

# Pushes come first: a terminal that they take offline for days must not be counted in another outage.
ALL_FAULTS: tuple[Fault, ...] = (
    *push.FAULTS,
    *offline.FAULTS,
    *rollout.FAULTS,
    *sla.FAULTS,
    *txn.FAULTS,
    *risk.FAULTS,
    *payments.FAULTS,
    *scope.FAULTS,
)


def plant(script: Script, faults: Sequence[Fault]) -> list[Incident]:
    stage, incidents = Stage(script), []
    for fault in faults:
        with suppress(NoRoom):
            for incident in fault(stage):
                incidents.append(incident)
    return incidents
