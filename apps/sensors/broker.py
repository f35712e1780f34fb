"""What any process can know of the MQTT broker, from what the sensors write down."""

from django.conf import settings
from django.utils import timezone

from apps.sensors.models import Listener


def broker_is_healthy() -> bool:
    """Some sensor is subscribed right now, or MQTT is not in use."""
    return not settings.MQTT_URL or Listener.objects.filter(connected_until__gt=timezone.now()).exists()
