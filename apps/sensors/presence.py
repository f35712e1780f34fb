"""When each terminal was last heard over MQTT."""

from collections.abc import Iterable
from datetime import datetime

from apps.estate.identity import having
from apps.sensors.models import Presence


def last_seen(serials: Iterable[str]) -> dict[str, datetime]:
    """A terminal that was never heard is left out."""
    return dict(having(Presence.objects.values_list("serial_number", "last_seen"), "serial_number", serials))
