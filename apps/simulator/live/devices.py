"""Terminals as they come and go, and what they say of themselves."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from apps.estate import models as tables
from apps.simulator.live.run import NotFound, Run
from apps.simulator.live.truth import Fault
from apps.simulator.traffic.presence import HEALTHY_READINGS, LOG_LINES, closing_jitter, usual_readings
from apps.simulator.traffic.routine import flap_length, stray_length
from apps.simulator.world.calendar import DAY, HOUR, MINUTE
from apps.simulator.world.fleet import Terminal

STATUS_MESSAGE_EVERY = 5 * MINUTE
REBOOT_SECONDS = 90
FIELD_VISIT_HOURS = (4, 24)
VERSION_COLUMNS = {
    "application": "app_version",
    "parameter": "parameter_config_version",
    "emv_config": "emv_config_version",
    "keys_config": "keys_config_version",
}


@dataclass(eq=False)
class Device:
    id: int
    terminal: Terminal
    kept_down_by: set[object] = field(default_factory=set)
    ailments: dict[str, Fault] = field(default_factory=dict)  # by kind
    readings: dict[str, int] = field(default_factory=dict)  # those that are not healthy
    on_restart: list[Callable[[], object]] = field(default_factory=list)

    @property
    def serial(self) -> str:
        return self.terminal.serial

    @property
    def is_online(self) -> bool:
        return not self.kept_down_by

    @property
    def hears_commands(self) -> bool:
        """A hung terminal has stopped its heartbeat, but still listens."""
        return self.kept_down_by <= {self.ailments.get("hung")}


class Devices:
    def __init__(self, run: Run, silent_since: dict[Terminal, int]) -> None:
        self.run = run
        self.all = [Device(number, terminal) for number, terminal in enumerate(run.world.terminals, start=1)]
        self.by_serial = {device.serial: device for device in self.all}
        self.by_model: dict[str, list[Device]] = defaultdict(list)
        for device in self.all:
            self.by_model[device.terminal.model].append(device)
            if device.terminal in silent_since:
                device.kept_down_by.add("history")
                back = run.script.back_online_at(device.terminal, run.now) or run.now + MINUTE
                run.at(back, self.bring_up, device, "history")
        run.daily(self._plan)

    def named(self, serial: str) -> Device:
        if serial not in self.by_serial:
            raise NotFound(f"No terminal has the serial number {serial}.")
        return self.by_serial[serial]

    def take_down(self, device: Device, reason: object) -> None:
        if device.is_online:
            self._log(device, "offline")
        device.kept_down_by.add(reason)

    def bring_up(self, device: Device, reason: object) -> None:
        if reason in device.kept_down_by:
            device.kept_down_by.remove(reason)
            if device.is_online:
                self._log(device, "online")
                self.announce(device)

    def drop_for(self, device: Device, seconds: int, restarts: bool = False) -> None:
        reason = object()
        self.take_down(device, reason)
        if restarts:
            self.run.after(seconds, self._restarted, device)
        self.run.after(seconds, self.bring_up, device, reason)

    def keep_down(self, device: Device, fault: Fault, lag: int = 0) -> None:
        """Until `lag` seconds after the fault has ended."""
        if fault.ended_at is None:
            self.take_down(device, fault)
            fault.undo.append(lambda: self.run.after(lag, self.bring_up, device, fault))

    def set_version(self, device: Device, config_type: str, version: str) -> None:
        device.terminal.versions[config_type] = version
        self.run.out.change(tables.Terminal, device.id, **{VERSION_COLUMNS[config_type]: version})

    def report(self, device: Device, key: str, value: int | str | None) -> None:
        if device.is_online:
            text = None if value is None else str(value)
            self.run.out.add(
                tables.StatusItem, serial_number=device.serial, item_key=key, item_value=text, reported_at=self.run.now
            )
            self.announce(device, {key: value})

    def report_mended(self, device: Device, key: str) -> None:
        self.report(device, key, self.run.luck("mended", device.serial, key).randint(*HEALTHY_READINGS[key]))

    def announce(self, device: Device, items: dict[str, int | str | None] | None = None) -> None:
        if self.run.publisher and device.is_online:
            versions = {name: version for name, version in device.terminal.versions.items() if name != "keys_config"}
            offset = device.readings.get("clock_offset_s", 0)
            self.run.publish(f"tms/status/{device.serial}", offset, versions=versions, items=items or {})

    def start_status_messages(self) -> None:
        def beat(device: Device) -> None:
            self.announce(device)
            self.run.after(STATUS_MESSAGE_EVERY, beat, device)

        for device in self.all:
            self.run.after(1 + self.run.luck("phase", device.serial).randrange(STATUS_MESSAGE_EVERY), beat, device)

    def command(self, device: Device, command: str) -> None:
        """One that a terminal does not hear is lost."""
        if not device.hears_commands:
            return
        for fault in list(device.ailments.values()):
            if command in fault.commands:
                delay = REBOOT_SECONDS if command == "reboot" else 20
                self.run.after(delay, fault.end, self.run.now + delay, "send_device_command")
        if command == "reboot":
            self.drop_for(device, REBOOT_SECONDS, restarts=True)

    def mark_offline(self, device: Device) -> None:
        if device.is_online:
            self.drop_for(device, MINUTE)  # its next heartbeat sets it back

    def send_engineer(self, device: Device) -> None:
        def visit() -> None:
            for fault in list(device.ailments.values()):
                fault.end(self.run.now, "escalate_to_field_ops")

        self.run.after(self.run.luck("visit", device.serial).uniform(*FIELD_VISIT_HOURS) * HOUR, visit)

    def upload_log(self, device: Device) -> None:
        if not device.hears_commands:
            return
        lines = self.run.luck("log", device.serial, self.run.now).sample(LOG_LINES, 3)
        for level, message in lines:
            self.run.out.add(
                tables.RemoteLog, serial_number=device.serial, level=level, message=message, logged_at=self.run.now
            )
        if self.run.publisher:
            topic = f"ota/{self.run.world.app_name.lower()}/{device.serial}/logpush"
            self.run.publisher(topic, "\n".join(f"{level} {message}" for level, message in lines))

    def _restarted(self, device: Device) -> None:
        while device.on_restart:
            device.on_restart.pop(0)()

    def _log(self, device: Device, status: str) -> None:
        now = self.run.now
        self.run.out.add(tables.StatusLog, serial_number=device.serial, status=status, logged_at=now)
        self.run.out.change(tables.Terminal, device.id, status=status, heart=now)

    def _plan(self, day: int) -> None:
        run, midnight = self.run, self.run.calendar.at(day)
        for device in self.all:
            terminal, luck = device.terminal, run.luck("day", device.serial, day)
            if hours := terminal.merchant.hours:
                closes = max(run.now, run.calendar.at(day, hours[1]) + closing_jitter(luck))
                opens = run.calendar.at(day + 1, hours[0]) + closing_jitter(luck)
                run.at(closes, self.drop_for, device, opens - closes, True)
            if luck.random() < run.world.habits.stray_outages_per_terminal_day:
                run.if_ahead(midnight + luck.randrange(DAY), self.drop_for, device, stray_length(luck))
            is_flapper = len(run.script.strays.get(terminal, ())) >= 3 * run.calendar.today
            for _ in range(3 * is_flapper):
                run.if_ahead(midnight + luck.randrange(DAY), self.drop_for, device, flap_length(luck))
            if terminal.sends_readings and (device.id + day) % 5 == 0:
                run.if_ahead(run.calendar.at(day, luck.uniform(8, 20)), self._send_readings, device)

    def _send_readings(self, device: Device) -> None:
        luck = self.run.luck("readings", device.serial, self.run.now)
        for key, value in usual_readings(self.run.script, luck, device.terminal, self.run.now):
            self.report(device, key, device.readings.get(key, value))
