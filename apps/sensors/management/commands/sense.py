import signal
from threading import Event
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, CommandParser
from django.utils import timezone

from apps.accounts.commands import PortalCommand
from apps.sensors.broker import sessions
from apps.sensors.mqtt.address import Address, address_of, claimed_client_id
from apps.sensors.mqtt.link import LinkLost
from apps.sensors.mqtt.sensor import Sensor
from apps.sensors.mqtt.session import share_group


class Command(PortalCommand):
    help = "Follows the terminals' MQTT messages. Run several to share the load."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--retire", action="store_true", help="store what waits for stopped sensors, and end their sessions"
        )

    def handle(self, retire: bool, **options: Any) -> None:
        if not settings.MQTT_URL:
            raise CommandError("Set MQTT_URL to the broker's address, such as mqtt://127.0.0.1:1883.")
        try:
            address = address_of(settings.MQTT_URL)
            if retire:
                self._retire(address)
            else:
                self._follow(address)
        except ImproperlyConfigured as error:
            raise CommandError(error) from None
        except LinkLost as error:
            raise CommandError(f"The MQTT broker cannot be reached: {error}") from None

    def _follow(self, address: Address) -> None:
        stop, group = Event(), share_group()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, frame: stop.set())
        with claimed_client_id(group) as client_id:
            self.stdout.write(f"Sensing {address.host}, port {address.port}, as {client_id}.")
            self.stdout.flush()
            Sensor(address, client_id, group).run(stop)

    def _retire(self, address: Address) -> None:
        stopped = list(sessions().filter(connected_until__lte=timezone.now()).values_list("client_id", flat=True))
        for client_id in stopped:
            Sensor(address, client_id, share_group()).retire()
            self.stdout.write(f"Retired {client_id}.")
        if not stopped:
            self.stdout.write("No sensor has stopped.")
