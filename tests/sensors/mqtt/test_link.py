import socket
import threading

import pytest

from apps.sensors.mqtt.address import address_of
from apps.sensors.mqtt.link import Link, LinkLost

UNACCEPTABLE_PROTOCOL_VERSION = bytes([0x20, 2, 0, 1])  # the CONNACK of MQTT 3.1.1


@pytest.mark.parametrize("reply", [UNACCEPTABLE_PROTOCOL_VERSION, b""])
def test_a_broker_that_speaks_only_the_older_protocol_is_named_as_such(reply):
    def refuse():
        with listener.accept()[0] as client:
            client.recv(1000)
            client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, daemon=True).start()
        link = Link(address_of(f"mqtt://127.0.0.1:{listener.getsockname()[1]}"), "one", "all", print)
        with pytest.raises(LinkLost, match="does not speak MQTT 5"):
            link.open(shared=False)
        link.close()
