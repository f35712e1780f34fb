"""Rollouts that fail: everywhere, on one kind of device, or in one network."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, Incident
from apps.simulator.faults.stage import Fault, Stage
from apps.simulator.script import Release
from apps.simulator.traffic.routine import some_release
from apps.simulator.world.calendar import HOUR


def _release(stage: Stage) -> Release:
    busy = {stage.calendar.day_of(release.at) for release in stage.script.releases}
    return some_release(stage.script, stage.random, stage.pick(day for day in stage.days() if day not in busy))


def in_segment(stage: Stage, choices: tuple[tuple[str, ...], ...], cause: str, step: str) -> Iterator[Incident]:
    release, keys, is_weak = _release(stage), stage.random.choice(choices), stage.random.random() < 0.4
    segment, members = stage.segment(keys, release.targets, 60 if is_weak else 30)
    victims = stage.share_of(members, 0.22, 0.35) if is_weak else stage.share_of(members, 0.5, 0.9)
    release.failing_step = dict.fromkeys(victims, step)
    incident = Incident(f"rollout/{'+'.join(keys)}{'+weak' * is_weak}", "rollout", (cause,), segment, release=release)
    yield incident
    if not is_weak:
        yield replace(incident, form="rollout.terminal", terminal=stage.terminal(victims))


def bad_package(stage: Stage) -> Iterator[Incident]:
    release = _release(stage)
    release.failing_step = dict.fromkeys(stage.share_of(release.targets, 0.14, 0.5), "installing")
    yield Incident("rollout/package", "rollout", ("rollout.package",), {"package_id": release}, release=release)


def healthy(stage: Stage) -> Iterator[Incident]:
    yield Incident("rollout/false_premise", "rollout", (NOTHING_UNUSUAL,), release=_release(stage))


def under_way(stage: Stage) -> Iterator[Incident]:
    """Its last wave is still pending, which is no failure."""
    release = some_release(stage.script, stage.random, stage.calendar.today - 2)
    release.status, release.wave_gap = "running", stage.calendar.now - release.at - 3 * HOUR
    yield Incident("rollout/under_way", "rollout", (NOTHING_UNUSUAL,), release=release)


on_devices = partial(in_segment, cause="rollout.device_segment", step="installing")
in_delivery = partial(in_segment, cause="rollout.delivery", step="downloading")

FAULTS: tuple[Fault, ...] = (
    under_way,
    partial(on_devices, choices=(("model",), ("model",), ("vendor",))),
    partial(on_devices, choices=(("firmware_band",), ("model", "firmware_band"))),
    partial(in_delivery, choices=(("carrier",), ("connectivity",))),
    partial(in_delivery, choices=(("area",), ("area", "carrier"))),
    bad_package,
    healthy,
)
