"""Pushes, what terminals make of them, and the TMS's own rule of pushing again."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from apps.estate import models as tables
from apps.simulator.live.devices import Device, Devices
from apps.simulator.live.jobs import Job, Jobs
from apps.simulator.live.run import Run
from apps.simulator.live.templates import Template, Templates
from apps.simulator.live.truth import Fault
from apps.simulator.traffic.pushes import REFUSALS
from apps.simulator.traffic.routine import CONFIG_TYPES, some_change
from apps.simulator.world.calendar import MINUTE

QUEUE = "parameter_push"
REPUSH_AFTER = 30 * MINUTE
LOST_RATE = 0.02
DAYS_BETWEEN_VERSIONS = 22


@dataclass(eq=False)
class Push:
    id: int
    device: Device
    template: Template
    at: int
    by: str
    fate: str = ""  # applied, or why not: offline, lost, transient, corrupt, refused, storage_full, needs_restart


@dataclass(eq=False)
class Drift:
    """A time in which a terminal was not on its target."""

    device: Device
    template: Template
    since: int
    last_pushed: int
    converged_at: int | None = None
    superseded_at: int | None = None
    first_push: Push | None = None
    fault: Fault | None = None  # that keeps it behind until a tool mends it

    @property
    def can_converge(self) -> bool:
        return self.device.terminal not in self.template.refusing


class Pushes:
    def __init__(self, run: Run, devices: Devices, templates: Templates, jobs: Jobs) -> None:
        self.run, self.devices, self.templates, self.jobs = run, devices, templates, jobs
        self.all: list[Push] = []
        self.drifts: list[Drift] = []
        self._open: dict[tuple[Device, str], Drift] = {}
        self._tries: Counter[tuple[Device, Template]] = Counter()
        self.compare_all()
        self._adopt_stuck_queue()
        run.daily(self._plan)

    def publish_version(self, model: str, config_type: str, luck: Random, is_sent: bool = True) -> Template:
        return self.publish_change(model, config_type, some_change(luck, config_type), is_sent)

    def publish_change(self, model: str, config_type: str, change: dict[str, Any], is_sent: bool = True) -> Template:
        """The TMS pushes a new version once to every terminal of its model, if it `is_sent`."""
        template, fleet = self.templates.add_version(model, config_type, change), self.devices.by_model[model]
        self.compare_model(model, config_type)
        for place, device in enumerate(fleet if is_sent else []):
            self.run.after(1 + place * 2 * MINUTE // len(fleet), self._push_if_target, device, template)
        return template

    def push(self, device: Device, template: Template, by: str) -> Push:
        number = self.run.out.add(
            tables.Push,
            serial_number=device.serial,
            template_id=template.id,
            config_type=template.config_type,
            version=template.version,
            status="pending",
            triggered_by=by,
            inserted_at=self.run.now,
        )
        push = Push(number, device, template, self.run.now, by)
        self.all.append(push)
        if drift := self._open.get((device, template.config_type)):
            drift.last_pushed, drift.first_push = self.run.now, drift.first_push or push
        if QUEUE in self.jobs.stuck:  # as in the history, only a push that has to wait leaves a job behind
            self.jobs.add(Job(QUEUE, {"serial_number": device.serial}, 1, partial(self._send, push)))
        else:
            self.run.after(3, self._send, push)
        return push

    def fall_back(self, device: Device, config_type: str, fault: Fault) -> None:
        """To the version before the one that it runs."""
        major, minor = device.terminal.versions[config_type].split(".")
        earlier = f"{major}.{int(minor) - 1}" if int(minor) else f"{int(major) - 1}.9"
        self.devices.set_version(device, config_type, earlier)
        self.devices.announce(device)
        self._compare(device, config_type)
        self.keep_behind(device, config_type, fault)

    def keep_behind(self, device: Device, config_type: str, fault: Fault) -> None:
        """The fault is over once none that it struck is behind."""
        if drift := self._open.get((device, config_type)):
            drift.fault = fault

    def compare_all(self) -> None:
        for model, config_type in self.templates.newest:
            self.compare_model(model, config_type)

    def compare_model(self, model: str, config_type: str) -> None:
        for device in self.devices.by_model[model]:
            self._compare(device, config_type)

    def _plan(self, day: int) -> None:
        for model in self.run.world.models:
            for config_type in CONFIG_TYPES:
                luck = self.run.luck("version", model.name, config_type, day)
                if luck.random() < 1 / DAYS_BETWEEN_VERSIONS:
                    at = self.run.calendar.at(day, luck.uniform(8.2, 9.2))
                    self.run.if_ahead(at, self.publish_version, model.name, config_type, luck)

    def _adopt_stuck_queue(self) -> None:
        waiting = self.run.out.read(tables.Push, "id, serial_number, template_id, inserted_at", "status = 'pending'")
        jobs = self.run.out.read(tables.ObanJob, "id", f"queue = '{QUEUE}'")
        for (number, serial, template_id, at), (job_id,) in zip(waiting, jobs, strict=True):
            push = Push(number, self.devices.named(serial), self.templates.named(template_id), at, "auto_sync")
            self.jobs.adopt(Job(QUEUE, {"serial_number": serial}, 1, partial(self._send, push), id=job_id))
        if waiting:
            self.jobs.stuck[QUEUE] = []
            self.run.after(15 * MINUTE, self.jobs.restart, QUEUE)

    def _push_if_target(self, device: Device, template: Template) -> None:
        if self.templates.target(device.terminal, template.config_type) is template:
            self.push(device, template, "auto_sync")

    def _compare(self, device: Device, config_type: str) -> None:
        now, target = self.run.now, self.templates.target(device.terminal, config_type)
        is_on_target = target is None or device.terminal.versions[config_type] == target.version
        if drift := self._open.get((device, config_type)):
            if drift.template is not target:
                drift.superseded_at = now
            elif is_on_target:
                drift.converged_at = now
            else:
                return
            del self._open[device, config_type]
            if drift.fault and not any(other.fault is drift.fault for other in self._open.values()):
                is_by_a_tool = drift.converged_at and not self.run.old_rules.repush
                drift.fault.end(now, drift.fault.remedies[0] if is_by_a_tool else "itself")
        if target and not is_on_target:
            drift = self._open[device, config_type] = Drift(device, target, now, now)
            self.drifts.append(drift)
            self.run.after(REPUSH_AFTER, self._push_again, drift)

    def _push_again(self, drift: Drift) -> None:
        if drift.converged_at or drift.superseded_at:
            return
        wait = drift.last_pushed + REPUSH_AFTER - self.run.now
        if wait <= 0 and self.run.old_rules.repush:
            self.push(drift.device, drift.template, "auto_sync")
        self.run.after(wait if wait > 0 else REPUSH_AFTER, self._push_again, drift)

    def _send(self, push: Push) -> None:
        self.run.out.change(tables.Push, push.id, status="sent", sent_at=self.run.now)
        if not push.device.is_online:
            push.fate = "offline"
            return
        # Counting only what could arrive gives a terminal the same luck however often it was pushed while away.
        self._tries[push.device, push.template] += 1
        luck = self.run.luck("push", push.device.serial, push.template.id, self._tries[push.device, push.template])
        if luck.random() < LOST_RATE:
            push.fate = "lost"
        else:
            self.run.after(luck.randint(15, 200), self._answer, push, luck, push.template.is_corrupt)

    def _answer(self, push: Push, luck: Random, is_damaged: bool) -> None:
        device, template = push.device, push.template
        if not device.is_online:
            push.fate = "offline"
            return
        push.fate = self._fate(push, luck, is_damaged)
        is_taken = push.fate in ("applied", "needs_restart")
        message = None if is_taken else luck.choice(REFUSALS)
        checksum = self.templates.received_checksum(template, is_damaged)
        self.run.out.change(
            tables.Push,
            push.id,
            status="acknowledged" if is_taken else "failed",
            error_message=message,
            push_details={"checksum": checksum},
            answered_at=self.run.now,
        )
        self.run.publish(
            f"ota/ack/{device.serial}",
            config_type=template.config_type,
            version=template.version,
            result="ok" if is_taken else "failed",
            checksum=checksum,
            message=message,
        )
        if push.fate == "applied":
            self._apply(device, template)
        elif is_taken:
            device.on_restart.append(partial(self._apply_if_target, device, template))

    def _fate(self, push: Push, luck: Random, is_damaged: bool) -> str:
        terminal = push.device.terminal
        obstacles = {
            "corrupt": is_damaged,
            "refused": terminal in push.template.refusing,
            "storage_full": "storage_full" in push.device.ailments,
            "transient": luck.random() < self.run.world.habits.push_failure_rate,
            "needs_restart": terminal in push.template.needs_restart,
        }
        return next((name for name, is_there in obstacles.items() if is_there), "applied")

    def _apply_if_target(self, device: Device, template: Template) -> None:
        if self.templates.target(device.terminal, template.config_type) is template:
            self._apply(device, template)

    def _apply(self, device: Device, template: Template) -> None:
        self.devices.set_version(device, template.config_type, template.version)
        self.devices.announce(device)
        self._compare(device, template.config_type)
        if device.terminal in template.knocks_out and template.fault:
            luck = self.run.luck("knocked out", device.serial, template.id)
            delay = luck.randint(*template.knocks_out_after)
            self.run.after(delay, self.devices.keep_down, device, template.fault, luck.randint(60, 900))
