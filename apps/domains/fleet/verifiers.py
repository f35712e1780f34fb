from apps.agents.outcomes.harm import harm_to
from apps.agents.outcomes.verifying import Check, Effect, Unverifiable, verifies
from apps.core import wording
from apps.estate.facts.fleet import readings, silences, terminals
from apps.estate.facts.fleet.changes import LONGER_THAN_A_RESTART, SOON_AFTER
from apps.estate.facts.fleet.offline import SECOND, offline_among
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation

ESCALATE_TO_FIELD_OPS = Unverifiable(
    "escalate_to_field_ops", "A visit takes longer than two hours, and the estate does not record it."
)


@verifies("start_remote_log_session")
def verify_log_session(check: Check) -> Effect:
    serial = check.params["serial_number"]
    uploads = Observation.objects.filter(kind=Kind.LOG_UPLOAD, subject_ref=serial, occurred_at__gte=check.since)
    has_come = terminals.has_sent_log(serial, check.since) or uploads.exists()
    return Effect.of(has_come, 1, "Its log has arrived." if has_come else "No log has arrived.")


@verifies("mark_terminal_offline")
def verify_marked_offline(check: Check) -> Effect:
    serial = check.params["serial_number"]
    logged = terminals.logged_times(serial, "offline", check.since)
    is_marked = terminals.is_marked(serial, "offline") or any(at <= check.ended_at + SOON_AFTER for at in logged)
    return Effect.of(is_marked, 1, f"The TMS {'recorded' if is_marked else 'did not record'} it as offline.")


@verifies("send_device_command")
def verify_command(check: Check) -> Effect:
    serial = check.params["serial_number"]
    if check.params["command"] == "sync_clock":
        return _clock_of(serial, check)
    drops = len(silences.drop_times([serial], check.ended_at + LONGER_THAN_A_RESTART + SECOND)[serial])
    if drops >= silences.DROPS_OF_A_RELAPSE:
        return Effect.of(0, 1, f"It has dropped {wording.count(drops, 'time')} since.", is_relapse=True)
    heart = silences.last_heartbeats([serial]).get(serial)
    if not heart or heart <= check.acted_at or offline_among([serial]):
        before = terminals.status_before(serial, check.acted_at)
        harm = None if before and before.status == "offline" else harm_to([serial], check)
        return harm or Effect.of(0, 1, "It is not online with a heartbeat since the command.")
    returns = terminals.logged_times(serial, "online", check.acted_at)
    if returns and returns[0] > check.ended_at + SOON_AFTER:
        return Effect.of(0, 1, "It came back, too long after the command for that to be why.")
    return Effect.of(1, 1, "It is online, and has sent a heartbeat since.")


def _clock_of(serial: str, check: Check) -> Effect:
    offsets = readings.clock_offsets_between(serial, check.acted_at, check.now)
    if not offsets or offsets[-1] is None:
        return Effect.nothing("It has not reported its clock since.")
    offset = abs(offsets[-1])
    return Effect.of(offset <= readings.MOST_SECONDS_OFF, 1, f"Its clock is off by {wording.count(offset, 'second')}.")
