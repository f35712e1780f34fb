"""Gauges that climb until something fails, and one that only looks as if it would."""

from dataclasses import replace

from apps.sensors.prometheus.signals import ACQUIRER_LINK, MEMORY, REVERSAL_BACKLOG, RUN_QUEUE
from apps.simulator.live.faults.fleet import drop
from apps.simulator.live.faults.kinds import Scene, kind
from apps.simulator.live.gauges import ACQUIRERS, Trend
from apps.simulator.live.truth import Fault
from apps.simulator.script import Span
from apps.simulator.world.calendar import HOUR, MINUTE


def _climb(scene: Scene, signal: str, slowest_hours: float, fastest_hours: float) -> None:
    run, gauges, fault = scene.parts.run, scene.parts.gauges, scene.fault
    fault.culprit["signal"] = signal
    room = 1 - gauges.usual(signal, run.now)
    gauges.trends[signal].append(Trend(fault, room / (scene.between(slowest_hours, fastest_hours) * HOUR)))

    def look() -> None:
        if fault.ended_at is not None:
            return
        if gauges.share_of_limit(signal, run.now) < 1:
            run.after(MINUTE, look)
            return
        fault.failed_at = run.now
        if signal == REVERSAL_BACKLOG:
            run.after(HOUR, fault.end, run.now + HOUR, "people")
        else:
            _crash(scene)

    look()


def _crash(scene: Scene) -> None:
    """The TMS restarts, which ends the trend and drops the fleet for some minutes."""
    run = scene.parts.run
    outage = replace(scene, fault=Fault(scene.fault.kind, run.now))
    drop(outage, scene.strike(scene.parts.devices.all))
    scene.parts.gauges.down["tms"].append(Span(run.now + 1, outage.lasts(0.15, 0.35)))
    scene.fault.end(run.now + 1, "itself")


@kind(0.3)
def memory_leak(scene: Scene) -> None:
    """The TMS's memory would run out in 4 to 16 hours. Collecting garbage holds it off until a fix is deployed."""
    scene.fault.remedies = ("trigger_gc",)
    scene.lasts(24, 48)
    _climb(scene, MEMORY, 16, 4)


@kind(0.1)
def native_leak(scene: Scene) -> None:
    """As memory_leak, but collecting garbage gives nothing back."""
    _climb(scene, MEMORY, 16, 4)


@kind(0.3)
def memory_plateau(scene: Scene) -> None:
    """A cache fills for an hour or two, and then memory is level again."""
    scene.fault.is_harmless, scene.fault.culprit["signal"] = True, MEMORY
    rise = scene.between(0.05, 0.15)
    scene.parts.gauges.trends[MEMORY].append(Trend(scene.fault, rise / (scene.luck.uniform(1, 2) * HOUR), rise))
    scene.lasts(12, 24, "itself")


@kind(0.15)
def run_queue(scene: Scene) -> None:
    """The TMS's run queue grows for 2 to 6 hours, until the TMS restarts."""
    _climb(scene, RUN_QUEUE, 6, 2)


@kind(0.15)
def reversal_backlog(scene: Scene) -> None:
    """Reversals pile up at the switch for 2 to 8 hours, until its store is full."""
    _climb(scene, REVERSAL_BACKLOG, 8, 2)


@kind(0.15)
def acquirer_link(scene: Scene) -> None:
    """An acquirer's link drops ever more often for 2 to 4 hours, and then stays down."""
    run, fault, acquirer = scene.parts.run, scene.fault, scene.luck.choice(ACQUIRERS)
    fault.culprit |= {"signal": ACQUIRER_LINK, "acquirer": acquirer}
    down, length = scene.parts.gauges.down[acquirer], int(scene.between(4, 2) * HOUR)
    fails_at = run.now + length
    for place in range(8):
        start = fails_at - int(length * 0.7**place) + 1
        down.append(Span(start, start + scene.luck.randint(MINUTE, 2 * MINUTE)))
    down.append(Span(fails_at, scene.lasts(length / HOUR + 0.3, length / HOUR + 1)))
    run.at(fails_at, setattr, fault, "failed_at", fails_at)
