import time

from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from auditlog.models import LogEntry


def code_for(key, steps=0):
    """What an authenticator app shows now, or so many half-minutes on."""
    return format_hotp_value(hotp_value(key, int(time.time()) // 30 + steps))


def trail():
    entries = LogEntry.objects.filter(action=LogEntry.Action.ACCESS).order_by("pk")
    return [f"{entry.object_repr}: {entry.changes['sign-in'][1]}" for entry in entries]


def age_session(client, key, seconds):
    session = client.session
    session[key] -= seconds
    session.save()
