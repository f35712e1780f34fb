"""A real Mosquitto on a free loopback port, and a terminal's way to publish to it."""

import getpass
import json
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.servers import Server, free_port, program, wait_until


class Mosquitto(Server):
    def __init__(self, folder, *options):
        port, config = free_port(), folder / "mosquitto.conf"
        usual = [f"user {getpass.getuser()}", "allow_anonymous true", "max_queued_messages 0", "set_tcp_nodelay true"]
        config.write_text("\n".join([*usual, f"listener {port} 127.0.0.1", *options, ""]))
        super().__init__([program("mosquitto", "mosquitto"), "-c", config], port, folder / "mosquitto.log")
        self.url = f"mqtt://127.0.0.1:{port}"

    def kill(self):
        self.process.kill()
        self.process.wait(60)

    @contextmanager
    def publisher(self):
        """Gives `publish(topic, payload)`. The block ends when the broker has acknowledged everything."""
        client, sent, acknowledged = Client(CallbackAPIVersion.VERSION2), [], []
        client.on_publish = lambda *details: acknowledged.append(True)
        client.reconnect_delay_set(0.05, 0.2)
        client.connect("127.0.0.1", self.port)
        client.loop_start()

        def publish(topic, payload, qos=1, **options):
            body = payload if isinstance(payload, bytes | str) else json.dumps(payload, default=str)
            sent.append(client.publish(topic, body, qos, **options))

        try:
            wait_until(client.is_connected, "the publisher to connect")
            yield publish
            wait_until(lambda: len(acknowledged) >= len(sent), "the broker to take every message")
        finally:
            client.disconnect()
            client.loop_stop()
