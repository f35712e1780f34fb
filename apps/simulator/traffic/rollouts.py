"""Packages, and their rollouts in waves."""

from random import Random

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Release, Script
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.fleet import Terminal
from apps.simulator.world.secrets import HOSTILE_TEXTS

WAVE_ENDS = (0.08, 0.4)
FAILURE_REMARKS = (None, "", "aborted", "code 12", "operation did not complete", HOSTILE_TEXTS[2], HOSTILE_TEXTS[-1])


def record_rollouts(script: Script, out: Recorder) -> None:
    world, random = script.world, script.world.random("rollouts")
    major, first_id = random.randint(1, 4), random.choice((1, 21, 140))
    for terminal in world.terminals:
        terminal.versions["application"] = f"{major}.0.0"
    for place, release in enumerate(sorted(script.releases, key=lambda release: release.at)):
        release.id, release.version = first_id + place, f"{major}.{place + 1}.{random.randrange(6)}"
        out.add(
            tables.Package,
            id=release.id,
            name=world.app_name,
            version=release.version,
            file_size=random.randint(18_000_000, 45_000_000),
            inserted_at=release.at - random.randint(2 * HOUR, 6 * HOUR),
        )
        rollout_id = out.add(
            tables.Rollout,
            id=release.id + 500,
            package_id=release.id,
            name=f"{world.app_name} {release.version} rollout",
            status=release.status,
            inserted_at=release.at - 5 * MINUTE,
        )
        for turn, terminal in enumerate(release.targets):
            wave = 1 + sum(turn >= end * len(release.targets) for end in WAVE_ENDS)
            pushed = release.at + (wave - 1) * release.wave_gap + random.randrange(MINUTE)
            step, result, finished = _upgrade(script, random, release, terminal, pushed)
            if result == "success":
                terminal.versions["application"] = release.version
            out.add(
                tables.DeviceUpgrade,
                config_id=rollout_id,
                package_id=release.id,
                serial_number=terminal.serial,
                wave=wave,
                status=step,
                update_result=result,
                remark=random.choice(FAILURE_REMARKS) if result == "failed" else None,
                pushed_time=world.calendar.if_past(pushed),
                finish_time=finished,
            )


def _upgrade(
    script: Script, random: Random, release: Release, terminal: Terminal, pushed: int
) -> tuple[str, str | None, int | None]:
    """The furthest step reached, the result, and when it came."""
    if terminal in release.installed_at:
        return "installed", "success", release.installed_at[terminal]
    finished = pushed + random.randint(2 * MINUTE, 7 * MINUTE)
    if finished > script.world.calendar.now or not script.is_online(terminal, pushed):
        return "pending", None, None
    if terminal in release.failing_step:
        return release.failing_step[terminal], "failed", finished
    if random.random() < script.world.habits.upgrade_failure_rate:
        return random.choice(("downloading", "installing")), "failed", finished
    return ("pending", None, None) if random.random() < 0.03 else ("installed", "success", finished)
