"""Actions on application rollouts."""

from hashlib import sha256

from pydantic import Field

from apps.core import wording
from apps.domains.fleet.actions import OneTerminal, on_terminals, some_of
from apps.estate.facts.receipts import Change
from apps.estate.facts.rollouts.upgrades import RolloutRecord, find_rollout, name_of, next_wave, tries_of
from apps.estate.facts.shapes import Arguments, RowId
from apps.tools.action_contract import ActionRefused, Inverse, Radius, RateLimit, Serials, Targets, action_tool, subject

LARGEST_STEP = 25  # the cap on an incident's devices
SENDING = ("expand_rollout", "retry_device_upgrade")


class OneRollout(Arguments):
    rollout_id: RowId


class UpgradeRetry(OneRollout, OneTerminal):
    pass


class RolloutStep(OneRollout):
    serial_numbers: Serials = Field(description=f"At most {LARGEST_STEP}, from the earliest wave that still waits.")


def next_step(rollout_id: int, room: int = LARGEST_STEP) -> list[str]:
    """Up to `room` devices that `expand_rollout` could take now: a fair sample of those that wait."""
    return _next_wave(_rollout(rollout_id, "running"))[:room]


def _next_wave(rollout: RolloutRecord) -> list[str]:
    return sorted(next_wave(rollout), key=lambda serial: sha256(f"{rollout.id} {serial}".encode()).digest())


def _rollout(rollout_id: int, *statuses: str) -> RolloutRecord:
    rollout = find_rollout(rollout_id)
    if rollout is None:
        raise ActionRefused(f"The TMS has no rollout {rollout_id}.")
    if rollout.status not in statuses:
        raise ActionRefused(f"Rollout {rollout_id} is {rollout.status}, not {wording.listed(statuses, 'or')}.")
    return rollout


def _on_rollout(verb: str, rollout: RolloutRecord, serials: list[str]) -> Targets:
    name = f" ({called})" if (called := name_of(rollout)) else ""
    devices = f" on {wording.count(len(serials), 'terminal')}" if serials else ""
    summary = f"{verb} rollout {rollout.id}{name}{devices}."
    return Targets(summary=summary, subjects=[subject("rollout", rollout.id)], serial_numbers=serials)


def _package_of(args: OneRollout) -> Change | None:
    return Change("package", rollout.package_id) if (rollout := find_rollout(args.rollout_id)) else None


@action_tool("tms", "T1", "A3", radius=Radius.DEVICE, rate_limit=RateLimit(2), needs_broker=True, delivers=_package_of)
def retry_device_upgrade(args: UpgradeRetry) -> Targets:
    """Send a rollout's package again to one terminal whose upgrade failed or stalled."""
    serial, rollout = args.serial_number, _rollout(args.rollout_id, "running", "completed")
    targets = on_terminals([serial], f"Retry rollout {rollout.id} on {serial}.")
    results = {each.update_result for each in tries_of(rollout, [serial]) if each.pushed_time}
    if not results or "success" in results:
        raise ActionRefused(f"Rollout {rollout.id} has no failed or unfinished upgrade on {serial}.")
    targets.subjects.append(subject("rollout", rollout.id))
    return targets


@action_tool(
    "tms", "T2", "A3", radius=Radius.RECORD, rate_limit=RateLimit(4), inverse=Inverse("resume_rollout"), stops=SENDING
)
def pause_rollout(args: OneRollout) -> Targets:
    """Stop a running rollout from reaching more terminals. No terminal is touched."""
    return _on_rollout("Pause", _rollout(args.rollout_id, "running"), [])


@action_tool(
    "tms",
    "T2",
    "A3",
    radius=Radius.FOUND_DEVICES,
    rate_limit=RateLimit(2),
    needs_broker=True,
    inverse=Inverse("pause_rollout"),
)
def resume_rollout(args: OneRollout) -> Targets:
    """Let a paused rollout go on. Every terminal that it has yet to reach counts against the caps."""
    rollout = _rollout(args.rollout_id, "paused")
    return _on_rollout("Resume", rollout, sorted({each.serial_number for each in tries_of(rollout) if each.is_waiting}))


@action_tool(
    "tms", "T2", "A3", radius=Radius.NAMED_DEVICES, rate_limit=RateLimit(1), needs_broker=True, delivers=_package_of
)
def expand_rollout(args: RolloutStep) -> Targets:
    """Send a running rollout's package to exactly these terminals of its next wave."""
    if len(args.serial_numbers) > LARGEST_STEP:
        raise ActionRefused(f"A rollout is expanded by {LARGEST_STEP} terminals at most in one step.")
    rollout = _rollout(args.rollout_id, "running")
    if others := sorted(set(args.serial_numbers) - set(_next_wave(rollout))):
        raise ActionRefused(f"The next wave of rollout {rollout.id} is not waiting for {some_of(others)}.")
    return _on_rollout("Expand", rollout, args.serial_numbers)


@action_tool(
    "tms",
    "T3",
    "A3",
    radius=Radius.FOUND_DEVICES,
    rate_limit=RateLimit(1),
    needs_broker=True,
    stops=(*SENDING, "resume_rollout"),
)
def rollback_package(args: OneRollout) -> Targets:
    """End a rollout, and put the former package back on every terminal that installed it."""
    rollout = _rollout(args.rollout_id, "running", "paused", "completed")
    return _on_rollout(
        "Roll back", rollout, sorted({each.serial_number for each in tries_of(rollout) if each.has_succeeded})
    )
