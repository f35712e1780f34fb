"""Actions on terminals."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from apps.core import wording
from apps.estate.facts.fleet.terminals import known_serials
from apps.estate.facts.shapes import Arguments
from apps.tools.action_contract import ActionRefused, Radius, RateLimit, Serial, Serials, Targets, action_tool, subject


class OneTerminal(Arguments):
    serial_number: Serial


class LogSession(OneTerminal):
    minutes: int = Field(default=15, ge=1, le=120)


class DeviceCommand(OneTerminal):
    command: Literal["reboot", "reconnect", "sync_clock"]


class FieldVisit(Arguments):
    serial_numbers: Serials
    reason: str = Field(min_length=1, max_length=500)


def on_terminals(serials: Sequence[str], summary: str) -> Targets:
    """Spelled exactly as the TMS spells them, or a second spelling would have a rate limit of its own."""
    if unknown := sorted(set(serials) - known_serials(serials)):
        raise ActionRefused(f"The TMS has no terminal {some_of(unknown)}.")
    subjects = [subject("terminal", serial) for serial in serials]
    return Targets(summary=summary, subjects=subjects, serial_numbers=list(serials))


def some_of(serials: Sequence[str]) -> str:
    return wording.listed([*serials[:3], f"{len(serials) - 3:,} more"] if len(serials) > 3 else serials)


@action_tool("tms", "T1", "A1", "A2", radius=Radius.DEVICE, rate_limit=RateLimit(2), needs_broker=True)
def start_remote_log_session(args: LogSession) -> Targets:
    """Have a terminal upload its log for some minutes. The session ends by itself."""
    length = wording.count(args.minutes, "minute")
    return on_terminals([args.serial_number], f"Collect the log of {args.serial_number} for {length}.")


@action_tool("tms", "T1", "A1", radius=Radius.DEVICE, rate_limit=RateLimit(2))
def mark_terminal_offline(args: OneTerminal) -> Targets:
    """Set a silent terminal's status to offline in the TMS. Its next heartbeat sets it back."""
    return on_terminals([args.serial_number], f"Mark {args.serial_number} as offline.")


@action_tool("tms", "T2", "A1", radius=Radius.DEVICE, rate_limit=RateLimit(2), needs_broker=True)
def send_device_command(args: DeviceCommand) -> Targets:
    """Tell a terminal to reboot, to reconnect, or to set its clock."""
    return on_terminals([args.serial_number], f"Send {args.command} to {args.serial_number}.")


@action_tool("tms", "T3", "A1", radius=Radius.NAMED_DEVICES, rate_limit=RateLimit(1))
def escalate_to_field_ops(args: FieldVisit) -> Targets:
    """Ask field operations to visit terminals that cannot be mended remotely."""
    return on_terminals(args.serial_numbers, f"Ask field operations to visit {some_of(args.serial_numbers)}.")
