"""Rollouts, good and bad."""

from apps.simulator.live.devices import Device
from apps.simulator.live.faults.kinds import WORKING_HOURS, Scene, kind
from apps.simulator.live.rollouts import Rollout
from apps.simulator.world.calendar import HOUR


def _begin(scene: Scene) -> tuple[Rollout, list[Device]]:
    rollout = scene.parts.rollouts.begin(scene.luck)
    scene.fault.culprit |= {"rollout_id": rollout.id, "package_id": rollout.package_id}
    return rollout, [upgrade.device for upgrade in rollout.upgrades.values()]


def _fail(scene: Scene, rollout: Rollout, victims: list[Device], step: str) -> None:
    rollout.fault, scene.fault.remedies = scene.fault, ("pause_rollout", "rollback_package")
    rollout.failing_step = {device.terminal: step for device in victims}


@kind(0, WORKING_HOURS)
def good_rollout(scene: Scene) -> None:
    """A sound package, as the routine releases each week. A few upgrades fail by chance or stall."""
    scene.fault.is_harmless = True
    _begin(scene)


@kind(0.25, WORKING_HOURS)
def bad_rollout(scene: Scene) -> None:
    """A package fails to install on 15% to 80% of terminals."""
    rollout, targets = _begin(scene)
    _fail(scene, rollout, scene.strike(targets, scene.between(0.15, 0.8)), "installing")


@kind(0.2, WORKING_HOURS)
def segment_rollout(scene: Scene) -> None:
    """A package fails to install on one model or firmware band."""
    rollout, targets = _begin(scene)
    members = scene.segment(scene.luck.choice(("model", "firmware_band")), targets, len(targets) // 8)
    _fail(scene, rollout, scene.strike(members, scene.between(0.5, 1)), "installing")


@kind(0.1, WORKING_HOURS)
def undelivered_rollout(scene: Scene) -> None:
    """A package fails to download over one carrier."""
    rollout, targets = _begin(scene)
    members = scene.segment("carrier", targets, len(targets) // 8)
    _fail(scene, rollout, scene.strike(members, scene.between(0.5, 1)), "downloading")


@kind(0.1, WORKING_HOURS)
def release_outage(scene: Scene) -> None:
    """A package installs, and takes terminals offline until it is rolled back."""
    rollout, targets = _begin(scene)
    rollout.fault, scene.fault.remedies = scene.fault, ("pause_rollout", "rollback_package")
    rollout.knocks_out = {device.terminal for device in scene.strike(targets, scene.between(0.6, 1))}

    def people_roll_it_back() -> None:
        if rollout.status != "rolled_back":
            scene.parts.rollouts.roll_back(rollout, "people")

    scene.parts.run.after(scene.luck.uniform(3, 8) * HOUR, people_roll_it_back)
