"""What must still hold when a command reaches a terminal."""

from datetime import timedelta

from apps.agents.actions.conditions import Breaches, Case, LeaveOut, condition
from apps.agents.shared_state import actions_on, known_down
from apps.core import clock
from apps.estate.facts.fleet import silences, terminals

COMMAND, MARK_OFFLINE = "send_device_command", "mark_terminal_offline"
TIME_TO_RETURN = timedelta(minutes=15)


def _commands(case: Case, *commands: str) -> bool:
    return case.action.params.get("command") in commands


def _is_for_silence(case: Case) -> bool:
    return case.action.tool == MARK_OFFLINE or (_commands(case, "reboot", "reconnect") and not case.change)


def has_just_returned(serial: str) -> bool:
    """It has connected, and its first heartbeat is still to come."""
    heart = silences.last_heartbeats([serial]).get(serial)
    returns = terminals.logged_times(serial, "online", clock.now() - TIME_TO_RETURN)
    return bool(returns) and terminals.is_marked(serial, "online") and (not heart or returns[-1] > heart)


def may_be_restarting(serial: str) -> bool:
    since = clock.now() - TIME_TO_RETURN
    sent = actions_on(COMMAND, since - timedelta(days=1), serial_number=serial)
    return any(each.executed_at and (each.finished_at or clock.now()) > since for each in sent)


@condition(COMMAND, when=lambda case: _commands(case, "reboot"), is_optional=True)
def is_idle(case: Case) -> Breaches:
    """The terminal is not taking payments."""
    yield LeaveOut([serial for serial in case.serials if terminals.is_trading(serial)], "taking payments")


@condition(COMMAND, MARK_OFFLINE, when=_is_for_silence, is_need=True, is_optional=True)
def is_silent(case: Case) -> Breaches:
    """The terminal is still silent."""
    down = known_down(case.serials)
    yield LeaveOut(
        [serial for serial in case.serials if serial not in down or has_just_returned(serial)], "back online"
    )


@condition(MARK_OFFLINE, is_need=True, is_optional=True)
def is_not_restarting(case: Case) -> Breaches:
    """No command has just been sent to the terminal."""
    yield LeaveOut(list(filter(may_be_restarting, case.serials)), "just sent a command, and not due to be heard yet")
