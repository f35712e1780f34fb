"""Rollouts in waves, and the person who watches them."""

from dataclasses import dataclass, field
from random import Random

from apps.estate import models as tables
from apps.simulator.live.devices import Device, Devices
from apps.simulator.live.run import OFFICE_HOURS, NotFound, Run, TmsRefused
from apps.simulator.live.truth import Fault
from apps.simulator.traffic.rollouts import FAILURE_REMARKS, WAVE_ENDS
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.fleet import Terminal

WAVE_TAKES = 30 * MINUTE  # the TMS spreads a wave's downloads
STALL_RATE = 0.03
WATCHER_LOOKS_EVERY = 2  # hours
WATCHER_PAUSES_AT = (3, 0.15)  # failures, and their share of the results


@dataclass(eq=False)
class Upgrade:
    id: int
    device: Device
    wave: int
    result: str | None = None
    pushed_at: int | None = None
    is_released: bool = False
    is_busy: bool = False
    tries: int = 0
    version_before: str = ""


@dataclass(eq=False)
class Rollout:
    id: int
    package_id: int
    version: str
    status: str = "running"
    upgrades: dict[str, Upgrade] = field(default_factory=dict)  # by serial number
    failing_step: dict[Terminal, str] = field(default_factory=dict)
    knocks_out: set[Terminal] = field(default_factory=set)
    fault: Fault | None = None
    halted_at: int | None = None
    failed_when_halted: int = 0  # or knocked out
    completed_at: int | None = None

    def count(self, *results: str) -> int:
        return sum(upgrade.result in results for upgrade in self.upgrades.values())

    def waiting(self) -> list[Upgrade]:
        return [upgrade for upgrade in self.upgrades.values() if not upgrade.is_released]

    def upgrade_of(self, serial: str) -> Upgrade:
        if serial not in self.upgrades:
            raise NotFound(f"Rollout {self.id} does not include {serial}.")
        return self.upgrades[serial]

    def next_wave(self) -> list[Upgrade]:
        waiting = self.waiting()
        return [upgrade for upgrade in waiting if upgrade.wave == waiting[0].wave]


class Rollouts:
    def __init__(self, run: Run, devices: Devices) -> None:
        self.run, self.devices = run, devices
        self.by_id: dict[int, Rollout] = {}
        self.begun: list[Rollout] = []  # since the history ended
        self._adopt()
        run.daily(self._plan)

    def named(self, rollout_id: int) -> Rollout:
        if rollout_id not in self.by_id:
            raise NotFound(f"There is no rollout {rollout_id}.")
        return self.by_id[rollout_id]

    def begin(self, luck: Random) -> Rollout:
        out, now, name = self.run.out, self.run.now, self.run.world.app_name
        major, minor, _ = self.by_id[max(self.by_id)].version.split(".")
        version, size = f"{major}.{int(minor) + 1}.{luck.randrange(6)}", luck.randint(18_000_000, 45_000_000)
        package_id = out.add(tables.Package, name=name, version=version, file_size=size, inserted_at=now)
        number = out.add(
            tables.Rollout, package_id=package_id, name=f"{name} {version} rollout", status="running", inserted_at=now
        )
        rollout = self.by_id[number] = Rollout(number, package_id, version)
        self.begun.append(rollout)
        targets = luck.sample(self.devices.all, int(len(self.devices.all) * luck.uniform(0.3, 0.55)))
        for turn, device in enumerate(targets):
            wave = 1 + sum(turn >= end * len(targets) for end in WAVE_ENDS)
            row = {"config_id": number, "package_id": package_id, "serial_number": device.serial, "wave": wave}
            rollout.upgrades[device.serial] = Upgrade(
                out.add(tables.DeviceUpgrade, status="pending", **row), device, wave
            )
        self.expand(rollout, rollout.next_wave())
        return rollout

    def expand(self, rollout: Rollout, upgrades: list[Upgrade]) -> None:
        self._require(rollout, "running")
        for upgrade in upgrades:
            upgrade.is_released = True
            self._queue(rollout, upgrade)

    def send_now(self, rollout: Rollout, upgrades: list[Upgrade]) -> None:
        """A step too small to need spreading."""
        self._require(rollout, "running")
        if reached := [upgrade.device.serial for upgrade in upgrades if upgrade.pushed_at]:
            raise TmsRefused(f"Rollout {rollout.id} has reached {reached[0]} already.")
        for upgrade in upgrades:
            upgrade.is_released = True
            self._push(rollout, upgrade)

    def pause(self, rollout: Rollout, by: str) -> None:
        self._require(rollout, "running")
        self._halt(rollout, "paused")
        if rollout.fault and not rollout.knocks_out:
            rollout.fault.end(self.run.now, by)

    def resume(self, rollout: Rollout) -> None:
        self._require(rollout, "paused")
        self._set_status(rollout, "running")
        self.expand(rollout, [each for each in rollout.upgrades.values() if each.is_released and not each.pushed_at])
        self._complete_if_done(rollout)

    def roll_back(self, rollout: Rollout, by: str) -> None:
        self._require(rollout, "running", "paused", "completed")
        self._halt(rollout, "rolled_back")
        for upgrade in rollout.upgrades.values():
            if upgrade.version_before and upgrade.device.terminal.versions["application"] == rollout.version:
                self.devices.set_version(upgrade.device, "application", upgrade.version_before)
        if rollout.fault:
            rollout.fault.end(self.run.now, by)

    def retry(self, rollout: Rollout, upgrade: Upgrade) -> None:
        self._require(rollout, "running", "completed")
        if not upgrade.pushed_at or upgrade.is_busy or upgrade.result == "success":
            raise TmsRefused(f"The upgrade of {upgrade.device.serial} has neither failed nor stalled.")
        self._push(rollout, upgrade)

    def _adopt(self) -> None:
        releases = {release.id: release for release in self.run.script.releases}
        for number, package_id, status in self.run.out.read(tables.Rollout, "id, package_id, status"):
            release = releases[package_id]
            self.by_id[number] = Rollout(number, package_id, release.version, status, {}, release.failing_step)
        columns = "id, config_id, serial_number, wave, update_result, pushed_time"
        installed: dict[str, str] = {}
        for number, rollout_id, serial, wave, result, pushed in self.run.out.read(tables.DeviceUpgrade, columns):
            upgrade = Upgrade(number, self.devices.named(serial), wave, result, pushed, is_released=bool(pushed))
            rollout = self.by_id[rollout_id]
            rollout.upgrades[serial] = upgrade
            if result == "success":
                upgrade.version_before = installed.get(serial, f"{rollout.version.partition('.')[0]}.0.0")
                installed[serial] = rollout.version

    def _plan(self, day: int) -> None:
        run = self.run
        if day % 7 == 1:
            luck = run.luck("release", day)
            run.if_ahead(run.calendar.at(day, luck.uniform(9, 15)), self.begin, luck)
        for hour in range(OFFICE_HOURS[0], OFFICE_HOURS[1] + 1, WATCHER_LOOKS_EVERY):
            run.if_ahead(run.calendar.at(day, hour), self._watch)

    def _watch(self) -> None:
        least, share = WATCHER_PAUSES_AT
        for rollout in self.begun:
            if rollout.status != "running" or not self.run.old_rules.rollout_watcher:
                continue
            failed = rollout.count("failed")
            if failed >= max(least, share * rollout.count("failed", "success")):
                self.pause(rollout, "people")
            elif all(each.pushed_at and not each.is_busy for each in rollout.upgrades.values() if each.is_released):
                self.expand(rollout, rollout.next_wave())

    def _queue(self, rollout: Rollout, upgrade: Upgrade) -> None:
        def take_turn() -> None:
            if rollout.status == "running" and not upgrade.pushed_at:
                self._push(rollout, upgrade)

        self.run.after(1 + self.run.luck("turn", rollout.id, upgrade.device.serial).randrange(WAVE_TAKES), take_turn)

    def _push(self, rollout: Rollout, upgrade: Upgrade) -> None:
        upgrade.pushed_at, upgrade.result, is_heard = self.run.now, None, upgrade.device.is_online
        step = "downloading" if is_heard else "pending"
        self._show(upgrade, status=step, update_result=None, remark=None, pushed_time=self.run.now, finish_time=None)
        upgrade.tries += is_heard
        luck = self.run.luck("upgrade", rollout.id, upgrade.device.serial, upgrade.tries)
        upgrade.is_busy = is_heard and luck.random() >= STALL_RATE
        if upgrade.is_busy:
            self.run.after(luck.randint(MINUTE, 5 * MINUTE), self._downloaded, rollout, upgrade, luck)
        self.run.after(HOUR // 4, self._complete_if_done, rollout)

    def _downloaded(self, rollout: Rollout, upgrade: Upgrade, luck: Random) -> None:
        device = upgrade.device
        if not device.is_online:
            upgrade.is_busy = False
            return
        by_chance = luck.random() < self.run.world.habits.upgrade_failure_rate
        failing = luck.choice(("downloading", "installing")) if by_chance else None
        failing = rollout.failing_step.get(device.terminal, failing)
        if "storage_full" in device.ailments:
            failing = "downloading"
        remark = luck.choice(FAILURE_REMARKS) if failing else None
        result, message = ("failed", remark) if failing == "downloading" else ("ok", None)
        self.run.publish(
            f"ota/file_download/{device.serial}", package_id=rollout.package_id, result=result, message=message
        )
        if failing == "downloading":
            self._finish(rollout, upgrade, failing, remark)
        else:
            self._show(upgrade, status="installing")
            self.run.after(luck.randint(MINUTE, 2 * MINUTE), self._finish, rollout, upgrade, failing, remark)

    def _finish(self, rollout: Rollout, upgrade: Upgrade, failing: str | None, remark: str | None) -> None:
        device, upgrade.is_busy, upgrade.result = upgrade.device, False, "failed" if failing else "success"
        step = failing or "installed"
        self._show(upgrade, status=step, update_result=upgrade.result, remark=remark, finish_time=self.run.now)
        if failing or rollout.status == "rolled_back":
            return
        upgrade.version_before = device.terminal.versions["application"]
        self.devices.set_version(device, "application", rollout.version)
        if device.terminal in rollout.knocks_out and rollout.fault:
            luck = self.run.luck("knocked out", device.serial, "package", rollout.id)
            self.run.after(luck.randint(60, 300), self.devices.keep_down, device, rollout.fault, luck.randint(60, 900))

    def _complete_if_done(self, rollout: Rollout) -> None:
        if rollout.status == "running" and all(
            each.pushed_at and not each.is_busy for each in reversed(rollout.upgrades.values())
        ):
            rollout.completed_at = self.run.now
            self._set_status(rollout, "completed")

    def _halt(self, rollout: Rollout, status: str) -> None:
        if rollout.halted_at is None:
            rollout.halted_at = self.run.now
            rollout.failed_when_halted = rollout.count("failed") + sum(
                each.result == "success" and each.device.terminal in rollout.knocks_out
                for each in rollout.upgrades.values()
            )
        self._set_status(rollout, status)

    def _set_status(self, rollout: Rollout, status: str) -> None:
        rollout.status = status
        self.run.out.change(tables.Rollout, rollout.id, status=status)

    def _show(self, upgrade: Upgrade, **values: object) -> None:
        self.run.out.change(tables.DeviceUpgrade, upgrade.id, **values)

    def _require(self, rollout: Rollout, *statuses: str) -> None:
        if rollout.status not in statuses:
            raise TmsRefused(f"Rollout {rollout.id} is {rollout.status.replace('_', ' ')}.")
