"""One connection to the broker. It is driven from one thread, and acknowledges only when it is told to."""

import select
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from apps.core import clock
from apps.sensors.broker import SESSION_EXPIRY
from apps.sensors.mqtt.address import Address
from apps.sensors.mqtt.messages import TOPICS

WINDOW = 2000  # unacknowledged messages that the broker may send
LARGEST_PACKET = 1024 * 1024  # the broker discards anything larger
ANSWER_SECONDS = 10
PROBE_TOPIC = "tms/status/tillwatch-probe"
CLOSED_AT_ONCE = "it closed the connection at once, as a broker does that wants TLS or does not speak MQTT 5"


class LinkLost(Exception):
    pass


@dataclass
class Probe:
    """A request that changes nothing, sent right behind our acknowledgements.

    The broker fills each place that they free from our queue before it answers. So if it sends fewer messages than
    that, the queue has been empty since `sent_at`.
    """

    sent_at: datetime
    deadline: float
    freed: int | None  # None if older messages are still unacknowledged, when their absence would prove nothing
    arrived: int = 0
    answered: bool = False

    def found_queue_empty(self) -> bool:
        return self.freed is not None and self.arrived < max(self.freed, 1)


class Link:
    def __init__(self, address: Address, client_id: str, group: str, take: Callable[[MQTTMessage], None]) -> None:
        self._address, self._take = address, take
        self._topics = {False: list(TOPICS), True: [f"$share/{group}/{topic}" for topic in TOPICS]}
        self._shared = False
        self._unacknowledged: list[int] = []
        self._received = 0
        self._refusal = ""
        self._accepted = self._subscribed = self.resumed = False
        self.probe: Probe | None = None
        client = self._client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, manual_ack=True)
        client.username_pw_set(address.username, address.password)
        if address.tls:
            client.tls_set_context(ssl.create_default_context())
        client.on_connect, client.on_subscribe = self._connected, self._granted
        client.on_message, client.on_unsubscribe = self._arrived, self._answered
        self._probe_id: int | None = None

    def open(self, *, shared: bool) -> None:
        self._shared = shared
        wishes = _properties(
            PacketTypes.CONNECT,
            SessionExpiryInterval=int(SESSION_EXPIRY.total_seconds()),
            ReceiveMaximum=WINDOW,
            MaximumPacketSize=LARGEST_PACKET,
        )
        try:
            self._client.connect(self._address.host, self._address.port, clean_start=False, properties=wishes)
        except OSError as error:
            raise LinkLost(error.strerror or str(error)) from None
        deadline = time.monotonic() + ANSWER_SECONDS
        while not self._subscribed:
            self.read(0.1)
            if time.monotonic() > deadline:
                raise LinkLost("it does not answer")

    def read(self, seconds: float) -> bool:
        """Take one packet, waiting at most `seconds`. Says whether it was a message."""
        before = self._received
        failed = self._client.loop_read()
        if not failed and self._received == before:
            failed = self._wait(seconds)
        if failed or self._refusal:
            raise LinkLost(self._refusal or ("the connection closed" if self._accepted else CLOSED_AT_ONCE))
        return self._received > before

    def acknowledge(self) -> int:
        """Everything taken so far. Returns how many places that frees."""
        packet_ids, self._unacknowledged = self._unacknowledged, []
        if any(self._client.ack(packet_id, 1) for packet_id in packet_ids):
            raise LinkLost("the connection closed")
        return len(packet_ids)

    def send_probe(self, freed: int) -> None:
        self.probe = Probe(clock.now(), time.monotonic() + ANSWER_SECONDS, None if self._unacknowledged else freed)
        _, self._probe_id = self._client.unsubscribe(PROBE_TOPIC)

    def share(self, shared: bool) -> None:
        """A lone sensor does not share, since Mosquitto forgets shared subscriptions when it restarts."""
        if shared != self._shared:
            self._shared = shared
            self._subscribe()

    def unsubscribe(self) -> None:
        self._client.unsubscribe(self._topics[self._shared])

    def close(self, *, end_session: bool = False) -> None:
        ending = _properties(PacketTypes.DISCONNECT, SessionExpiryInterval=0) if end_session else None
        self._client.disconnect(properties=ending)
        if socket := self._client.socket():
            with suppress(OSError):
                socket.close()

    def _wait(self, seconds: float) -> MQTTErrorCode:
        """As paho's own loop, without the wake-up socket on which that would send a byte for every acknowledgement."""
        client = self._client
        if not (socket := client.socket()):
            return MQTTErrorCode.MQTT_ERR_NO_CONN
        select.select([socket], [socket] if client.want_write() else [], [], seconds)
        return client.loop_read() or client.loop_write() or client.loop_misc()

    def _subscribe(self) -> None:
        options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        self._client.subscribe([(topic, options) for topic in self._topics[self._shared]])

    def _connected(self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, properties: Any) -> None:
        if reason == "Unsupported protocol version":
            self._refusal = "it does not speak MQTT 5, which Tillwatch needs. Upgrade it, or unset MQTT_URL"
        elif reason.is_failure:
            self._refusal = f"it refused the connection: {reason}"
        else:
            self._accepted, self.resumed = True, flags.session_present
            self._subscribe()

    def _granted(self, client: Client, _: Any, packet_id: int, reasons: list[ReasonCode], properties: Any) -> None:
        for topic, reason in zip(self._topics[self._shared], reasons, strict=False):
            if reason.is_failure:
                self._refusal = f"it refused a subscription to {topic}: {reason}"
                return
        client.unsubscribe(self._topics[not self._shared])  # only now: an overlap makes repeats, and a gap losses
        self._subscribed = True

    def _arrived(self, client: Client, _: Any, message: MQTTMessage) -> None:
        self._received += 1
        if message.qos:
            self._unacknowledged.append(message.mid)
            if self.probe and not self.probe.answered:
                self.probe.arrived += 1
        self._take(message)

    def _answered(self, client: Client, _: Any, packet_id: int, reasons: Any, properties: Any) -> None:
        if self.probe and packet_id == self._probe_id:
            self.probe.answered = True


def _properties(packet_type: int, **values: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
