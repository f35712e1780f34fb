"""Publishes what a live estate's terminals say."""

import json
from typing import Any, Self

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOST_WAITING = 20_000  # while the broker is away; later messages are lost, as a terminal's would be


class Publisher:
    """For `LiveEstate.publish_to`. It connects in the background, and again whenever it loses the broker."""

    def __init__(self, host: str, port: int) -> None:
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.max_queued_messages_set(MOST_WAITING)
        self._client.reconnect_delay_set(1, 2)
        self._client.connect_async(host, port)

    def __enter__(self) -> Self:
        self._client.loop_start()
        return self

    def __exit__(self, *error: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def __call__(self, topic: str, payload: dict[str, Any] | str) -> None:
        self._client.publish(topic, payload if isinstance(payload, str) else json.dumps(payload), qos=1)
