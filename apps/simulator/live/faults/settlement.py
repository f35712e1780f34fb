"""A disruption for the next settlement run that has none yet."""

from apps.simulator.live.exceptions import REMEDIES
from apps.simulator.live.faults.kinds import Scene, kind
from apps.simulator.live.settlement_run import SettlementRun
from apps.simulator.script import Disruption
from apps.simulator.world.calendar import MINUTE

BEFORE_SETTLEMENT = (1, 2)
MENDABLE_JOBS = 0.6


def _disrupt(scene: Scene, disruption: Disruption, days_of_notice: int = 0) -> SettlementRun:
    settling = scene.parts.settlement.next_untroubled(days_of_notice)
    settling.disruption, settling.fault = disruption, scene.fault
    scene.fault.culprit["settlement_date"] = settling.date
    return settling


def _overrun(scene: Scene, least_minutes: int = 6) -> int:
    """Below zero, the deadline is still met."""
    return int(scene.between(least_minutes, 150) * MINUTE)


def _source(scene: Scene) -> str:
    source = scene.fault.culprit["dump_source"] = scene.luck.choice(("switch", "switch", "qr"))
    return source


@kind(0.5, BEFORE_SETTLEMENT)
def late_dump(scene: Scene) -> None:
    """A dump comes hours late. One time in four the deadline is still met."""
    retries = scene.luck.random() < 0.5
    _disrupt(scene, Disruption(late_dump=_source(scene), overrun=_overrun(scene, -50), recon_retries_meanwhile=retries))


@kind(0.25, BEFORE_SETTLEMENT)
def malformed_dump(scene: Scene) -> None:
    """A dump cannot be parsed, and is sent again hours later."""
    source, retries = _source(scene), scene.luck.random() < 0.5
    _disrupt(scene, Disruption(malformed_dump=source, overrun=_overrun(scene, -50), recon_retries_meanwhile=retries))


@kind(0.5, BEFORE_SETTLEMENT)
def failed_job(scene: Scene) -> None:
    """The reconciliation or the report keeps failing. Three times in five a fresh run mends it."""
    queue = scene.fault.culprit["queue"] = scene.luck.choice(("reconciliation", "reconciliation", "settlements"))
    if scene.luck.random() < MENDABLE_JOBS:
        scene.fault.remedies = ("retry_job", "rerun_reconciliation") if queue == "reconciliation" else ("retry_job",)
    _disrupt(scene, Disruption(failing_queue=queue, overrun=_overrun(scene)))


@kind(0.7, BEFORE_SETTLEMENT)
def exception_spike(scene: Scene) -> None:
    """8% to 40% of a day's payments raise one type of exception. One time in three that makes the run late."""
    exception_type = scene.fault.culprit["exception_type"] = scene.luck.choice(list(REMEDIES))
    scene.fault.remedies = tuple(filter(None, [REMEDIES[exception_type]]))
    overrun = _overrun(scene) if scene.luck.random() < 1 / 3 else 0
    disruption = Disruption(exception_share=scene.between(0.08, 0.4), overrun=overrun)
    if exception_type == "late_presentment":  # they are the day before's payments, which its own dumps left out
        settling = _disrupt(scene, disruption, days_of_notice=1)
        scene.parts.settlement.run_before(settling).withheld_share = disruption.exception_share
    else:
        _disrupt(scene, disruption)


@kind(0.3, BEFORE_SETTLEMENT)
def late_approval(scene: Scene) -> None:
    """The report is ready in time, and approved late."""
    _disrupt(scene, Disruption(approval_overrun=_overrun(scene)))
