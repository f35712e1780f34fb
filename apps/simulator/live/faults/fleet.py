"""Outages, and what ails single terminals."""

from collections.abc import Sequence

from apps.simulator.live.devices import Device
from apps.simulator.live.faults.kinds import WORKING_HOURS, Scene, kind
from apps.simulator.script import Span
from apps.simulator.world.calendar import HOUR, MINUTE

VISIT = "escalate_to_field_ops"


def drop(scene: Scene, devices: Sequence[Device]) -> None:
    """Within three minutes, and back within five of the fault's end."""
    for device in devices:
        falls, lag = scene.luck.randint(1, 3 * MINUTE), scene.luck.randint(1, 5 * MINUTE)
        scene.parts.run.after(falls, scene.parts.devices.keep_down, device, scene.fault, lag)


def _ail(scene: Scene, device: Device, reading: tuple[str, int] | None = None) -> None:
    """It lasts until the merchant's own call brings someone out."""
    fault = scene.fault

    def recover() -> None:
        if device.ailments.get(fault.kind) is fault:
            del device.ailments[fault.kind]
            if reading:
                device.readings.pop(reading[0], None)
                scene.parts.run.after(5 * MINUTE, scene.parts.devices.report_mended, device, reading[0])

    def report(key: str, value: int) -> None:
        if fault.ended_at is None:
            scene.parts.devices.report(device, key, value)
            scene.parts.run.after(6 * HOUR if device.is_online else 5 * MINUTE, report, key, value)

    scene.strike([device])
    scene.lasts(24, 72)
    device.ailments[fault.kind] = fault
    fault.undo.append(recover)
    if reading:
        device.readings[reading[0]] = reading[1]
        report(*reading)


@kind(0.7)
def network_outage(scene: Scene) -> None:
    """One carrier's or one area's terminals go offline."""
    members = scene.segment(scene.luck.choice(("carrier", "area")), scene.parts.devices.all, 20)
    drop(scene, scene.strike(members, scene.between(0.6, 1)))
    scene.lasts(0.6, 3, "itself")


@kind(0.15)
def platform_outage(scene: Scene) -> None:
    """The TMS loses nearly the whole fleet."""
    drop(scene, scene.strike(scene.parts.devices.all, scene.between(0.85, 1)))
    scene.parts.gauges.down["tms"].append(Span(scene.fault.at, scene.lasts(0.4, 1.5)))


@kind(2, grows_with_fleet=True)
def site_outage(scene: Scene) -> None:
    """One merchant loses power or its line."""
    drop(scene, scene.strike(scene.segment("merchant_id", scene.parts.devices.all, 3)))
    scene.lasts(0.6, 6, "itself")


@kind(7, grows_with_fleet=True)
def hung(scene: Scene) -> None:
    """A terminal's heartbeat stops. A reboot mends it, and in half the cases a reconnect."""
    device = scene.device()
    scene.fault.remedies = ("send_device_command", VISIT)
    scene.fault.commands = ("reboot", "reconnect") if scene.strength < 0.5 else ("reboot",)
    _ail(scene, device)
    scene.parts.devices.keep_down(device, scene.fault)


@kind(2, grows_with_fleet=True)
def battery(scene: Scene) -> None:
    """A portable terminal's battery runs down over an hour and a half, and it dies."""
    run, devices = scene.parts.run, scene.parts.devices
    device = scene.device(lambda device: device.terminal.is_portable and device.terminal.sends_readings)
    scene.fault.remedies = (VISIT,)
    _ail(scene, device)
    for place, percent in enumerate((34, 19, 10, 3)):
        run.after(place * 25 * MINUTE, devices.report, device, "battery_pct", percent + scene.luck.randint(-2, 2))
    run.after(1.5 * HOUR, devices.keep_down, device, scene.fault)


@kind(2, grows_with_fleet=True)
def clock_skew(scene: Scene) -> None:
    """A terminal's clock is wrong by ten minutes to three hours."""
    scene.fault.remedies, scene.fault.commands = ("send_device_command", VISIT), ("sync_clock",)
    offset = scene.luck.choice((-1, 1)) * int(scene.between(10 * MINUTE, 3 * HOUR))
    _ail(scene, scene.device(lambda device: device.terminal.sends_readings), ("clock_offset_s", offset))


@kind(1.5, grows_with_fleet=True)
def storage_full(scene: Scene) -> None:
    """A terminal has no room, and refuses pushes and downloads until someone visits."""
    scene.fault.remedies = (VISIT,)
    device = scene.device(lambda device: device.terminal.sends_readings)
    _ail(scene, device, ("free_storage_mb", scene.luck.randint(0, 1)))


@kind(1, WORKING_HOURS, grows_with_fleet=True)
def flapping(scene: Scene) -> None:
    """A terminal on a weak link drops every few minutes, for some hours."""
    device, moment = scene.strike([scene.device()])[0], scene.fault.at
    end = scene.lasts(2, 6, "itself")
    while moment < end:
        scene.parts.run.at(moment, scene.parts.devices.drop_for, device, scene.luck.randint(40, 200))
        moment += scene.luck.randint(5 * MINUTE, 12 * MINUTE)
