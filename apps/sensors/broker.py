"""What any process can know of the MQTT broker, from what the sensors write down."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from apps.sensors.models import Listener

SESSION_EXPIRY = timedelta(hours=24)


def broker_is_healthy() -> bool:
    """The broker has just answered some sensor, or MQTT is not in use."""
    return not settings.MQTT_URL or Listener.objects.filter(connected_until__gt=timezone.now()).exists()


def sessions() -> QuerySet[Listener]:
    """Those for which the broker keeps a share of the messages, whether or not their sensors run."""
    return Listener.objects.filter(connected_until__gt=timezone.now() - SESSION_EXPIRY)


def listening_span() -> tuple[datetime, datetime] | None:
    """The latest time through which no heartbeat can have passed us by: every session was storing its share."""
    runs = list(sessions().values_list("listening_since", "listening_until")) if settings.MQTT_URL else []
    unbroken = [(since, until) for since, until in runs if since and until]
    if not runs or len(unbroken) < len(runs):
        return None
    since, until = max(since for since, _ in unbroken), min(until for _, until in unbroken)
    return (since, until) if since < until else None
