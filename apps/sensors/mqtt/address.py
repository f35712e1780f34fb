"""Which broker a sensor connects to, and under what name."""

import fcntl
import hashlib
import itertools
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

PORTS = {"mqtt": 1883, "mqtts": 8883}
LONGEST_CLIENT_ID = 100


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool
    username: str | None
    password: str | None = field(repr=False)


def address_of(url: str) -> Address:
    try:
        parts = urlsplit(url)
        port = parts.port or PORTS[parts.scheme]
        if parts.scheme in PORTS and parts.hostname and not (parts.path.strip("/") or parts.query or parts.fragment):
            username, password = (part and unquote(part) for part in (parts.username, parts.password))
            return Address(parts.hostname.encode("idna").decode(), port, parts.scheme == "mqtts", username, password)
    except (ValueError, KeyError):
        pass  # its text may hold the password
    raise ImproperlyConfigured(
        "MQTT_URL is mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts:// for TLS. Percent-encode any / ? # in the password."
    )


@contextmanager
def claimed_client_id(group: str) -> Iterator[str]:
    """The first name that no running sensor of this home has. A lock ends with its process, so a restart regains it."""
    place = hashlib.sha256(ascii((socket.gethostname(), str(settings.TILLWATCH_HOME))).encode()).hexdigest()
    name = settings.MQTT_CLIENT_ID or f"{group}-{place[:8]}"
    if len(name) > LONGEST_CLIENT_ID or not name.isprintable():
        raise ImproperlyConfigured(f"MQTT_CLIENT_ID is at most {LONGEST_CLIENT_ID} printable characters.")
    stem = hashlib.sha256(name.encode()).hexdigest()[:8]
    for number in itertools.count(1):
        with (settings.TILLWATCH_HOME / f"sensor-{stem}-{number}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield name if number == 1 else f"{name}-{number}"
            return
