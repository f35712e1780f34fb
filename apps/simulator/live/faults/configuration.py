"""New versions of templates, and what goes wrong with their pushes."""

from collections.abc import Sequence

from apps.simulator.live.devices import Device
from apps.simulator.live.faults.kinds import WORKING_HOURS, Scene, kind
from apps.simulator.live.pushes import QUEUE
from apps.simulator.live.templates import Template
from apps.simulator.traffic.routine import CONFIG_TYPES
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.fleet import Terminal


def _publish(scene: Scene, least: int = 12, only: str = "", is_sent: bool = True) -> tuple[Template, list[Device]]:
    fleet = scene.segment("model", scene.parts.devices.all, least)
    model, config_type = scene.fault.culprit.pop("model"), scene.luck.choice(CONFIG_TYPES)
    template = scene.parts.pushes.publish_version(model, only or config_type, scene.luck, is_sent)
    scene.fault.culprit["template_id"] = template.id
    return template, fleet


def _spoil(scene: Scene, template: Template, hours: tuple[float, float] = (24, 72)) -> None:
    """Its author replaces it after so many hours, whatever was done meanwhile."""

    def replace() -> None:
        if scene.parts.templates.newest[template.model or "", template.config_type] is template:
            scene.parts.pushes.publish_version(template.model or "", template.config_type, scene.luck)

    template.fault = scene.fault
    scene.parts.run.after(scene.luck.uniform(*hours) * HOUR, replace)


def _terminals(devices: Sequence[Device]) -> set[Terminal]:
    return {device.terminal for device in devices}


@kind(0, WORKING_HOURS)
def new_template(scene: Scene) -> None:
    """A sound new version, as the routine publishes too. A few pushes fail by chance, are lost, or find no one."""
    scene.fault.is_harmless = True
    scene.strike(_publish(scene)[1])


@kind(0.6, WORKING_HOURS)
def corrupt_artifact(scene: Scene) -> None:
    """A new version's file is damaged, and is refused until it is built again."""
    template, fleet = _publish(scene)
    template.is_corrupt, scene.fault.remedies = True, ("regenerate_config_artifact",)
    scene.strike(fleet)
    _spoil(scene, template)


@kind(0.4, WORKING_HOURS)
def bad_template(scene: Scene) -> None:
    """A new version is refused by nearly every terminal, however often it is pushed."""
    template, fleet = _publish(scene)
    template.refusing = _terminals(scene.strike(fleet, scene.between(0.9, 1)))
    scene.fault.remedies = ("quarantine_template",)
    _spoil(scene, template)


@kind(0.4, WORKING_HOURS)
def incompatible_template(scene: Scene) -> None:
    """A new version is refused by one firmware band."""
    template, fleet = _publish(scene, least=40)
    template.refusing = _terminals(scene.strike(scene.segment("firmware_band", fleet, 8), scene.between(0.55, 1)))
    _spoil(scene, template)


@kind(0.2, WORKING_HOURS)
def template_outage(scene: Scene) -> None:
    """A new version is accepted, and takes terminals offline until its author replaces it."""
    template, fleet = _publish(scene, only="parameter")  # a card kernel's settings cannot cut a connection
    template.knocks_out = _terminals(scene.strike(fleet, scene.between(0.6, 1)))
    _spoil(scene, template, (1.5, 5))


@kind(0.3, WORKING_HOURS)
def killing_template(scene: Scene) -> None:
    """The TMS does not send a new version. Whoever pushes it takes terminals offline, 3 to 14 minutes later."""
    template, fleet = _publish(scene, only="parameter", is_sent=False)
    soonest = scene.luck.randint(3 * MINUTE, 12 * MINUTE)
    template.knocks_out = _terminals(scene.strike(fleet, scene.between(0.6, 1)))
    template.knocks_out_after = (soonest, soonest + 2 * MINUTE)
    _spoil(scene, template, (1.5, 5))


@kind(0.5)
def fall_back(scene: Scene) -> None:
    """Some terminals of one model fall back from the template that they run to the version before it."""
    fleet = scene.segment("model", scene.parts.devices.all, 12)
    model, config_type = scene.fault.culprit.pop("model"), scene.luck.choice(CONFIG_TYPES)
    scene.fault.culprit["template_id"] = scene.parts.templates.newest[model, config_type].id
    scene.fault.remedies = ("push_config_to_cohort", "trigger_config_push")
    for device in scene.strike(fleet, scene.between(0.1, 0.4)):
        if device.is_online:
            scene.parts.pushes.fall_back(device, config_type, scene.fault)


@kind(0.6, WORKING_HOURS)
def not_applied(scene: Scene) -> None:
    """Some terminals acknowledge a new version, but apply it only when they restart."""
    template, fleet = _publish(scene)
    struck = scene.strike(fleet, scene.between(0.1, 0.3))
    template.needs_restart = _terminals(struck)
    scene.fault.remedies, scene.fault.commands = ("send_device_command",), ("reboot",)
    for device in struck:
        scene.parts.pushes.keep_behind(device, template.config_type, scene.fault)
    _spoil(scene, template)


@kind(0.25, WORKING_HOURS)
def stuck_queue(scene: Scene) -> None:
    """The push queue stops just as a new version goes out, until someone restarts it."""
    scene.parts.jobs.stuck.setdefault(QUEUE, [])
    scene.strike(_publish(scene)[1])
    scene.fault.culprit["queue"] = QUEUE
    scene.fault.undo.append(lambda: scene.parts.jobs.restart(QUEUE))
    scene.lasts(2, 8)
