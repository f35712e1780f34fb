from apps.agents.outcomes.harm import LONGER_THAN_A_RESTART, SOON_AFTER, harm_to
from apps.agents.outcomes.verifying import Check, Effect, Unverifiable, verifies
from apps.core import wording
from apps.domains.fleet.sweeps.clocks import MOST_SECONDS_OFF, SECONDS
from apps.estate.models import RemoteLog, StatusItem, StatusLog, Terminal
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation

DROPS_OF_A_RELAPSE = 3

ESCALATE_TO_FIELD_OPS = Unverifiable(
    "escalate_to_field_ops", "A visit takes longer than two hours, and the estate does not record it."
)


@verifies("start_remote_log_session")
def verify_log_session(check: Check) -> Effect:
    serial = check.params["serial_number"]
    uploads = Observation.objects.filter(kind=Kind.LOG_UPLOAD, subject_ref=serial, occurred_at__gte=check.since)
    has_come = RemoteLog.objects.filter(serial_number=serial, logged_at__gte=check.since).exists() or uploads.exists()
    return Effect.of(has_come, 1, "Its log has arrived." if has_come else "No log has arrived.")


@verifies("mark_terminal_offline")
def verify_marked_offline(check: Check) -> Effect:
    serial = check.params["serial_number"]
    logged = StatusLog.objects.filter(serial_number=serial, logged_at__range=(check.since, check.ended_at + SOON_AFTER))
    is_offline = Terminal.objects.filter(serial_number=serial, status__iexact="offline").exists()
    is_marked = is_offline or logged.filter(status="offline").exists()
    return Effect.of(is_marked, 1, f"The TMS {'recorded' if is_marked else 'did not record'} it as offline.")


@verifies("send_device_command")
def verify_command(check: Check) -> Effect:
    serial = check.params["serial_number"]
    if check.params["command"] == "sync_clock":
        return _clock_of(serial, check)
    logs = StatusLog.objects.filter(serial_number=serial)
    drops = logs.filter(status="offline", logged_at__gt=check.ended_at + LONGER_THAN_A_RESTART).count()
    if drops >= DROPS_OF_A_RELAPSE:
        return Effect.of(0, 1, f"It has dropped {wording.count(drops, 'time')} since.", is_relapse=True)
    returns, in_time = logs.filter(status="online", logged_at__gte=check.acted_at), check.ended_at + SOON_AFTER
    if not Terminal.objects.filter(serial_number=serial, status__iexact="online", heart__gt=check.acted_at).exists():
        before = logs.filter(logged_at__lt=check.acted_at).order_by("logged_at", "id").values_list("status", flat=True)
        harm = harm_to([serial], check) if before.last() != "offline" else None
        return harm or Effect.of(0, 1, "It is not online with a heartbeat since the command.")
    if returns.exists() and not returns.filter(logged_at__lte=in_time).exists():
        return Effect.of(0, 1, "It came back, too long after the command for that to be why.")
    return Effect.of(1, 1, "It is online, and has sent a heartbeat since.")


def _clock_of(serial: str, check: Check) -> Effect:
    readings = StatusItem.objects.filter(
        serial_number=serial, item_key="clock_offset_s", reported_at__gt=check.acted_at
    )
    written = readings.order_by("reported_at", "id").values_list("item_value", flat=True).last()
    if not (seconds := SECONDS.fullmatch((written or "").strip())):
        return Effect.nothing("It has not reported its clock since.")
    offset = abs(float(seconds[1]))
    return Effect.of(offset <= MOST_SECONDS_OFF, 1, f"Its clock is off by {wording.count(round(offset), 'second')}.")
