"""Alerts and heartbeats as their senders write them, and a way to keep them coming."""

import json
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from apps.core import clock
from apps.simulator.bench.servers import LOOPBACK, wait_until

WEBHOOK = "/api/v1/webhooks/alertmanager"
ALERT_NAMES = ("HighLatency", "TargetDown", "DiskFilling", "ErrorRateHigh", "QueueGrowing")
UNACKNOWLEDGED_AT_ONCE = 1000


def alert_post(alerts: int) -> bytes:
    """Every alert is new, and has texts of its own."""
    now = clock.now().isoformat()

    def alert() -> dict[str, object]:
        name, host = secrets.choice(ALERT_NAMES), f"node-{secrets.token_hex(4)}.example.net:9100"
        return {
            "status": "firing",
            "labels": {"alertname": name, "severity": "warning", "instance": host, "job": "node", "env": "production"},
            "annotations": {
                "summary": f"{name} on {host}",
                "description": f"The value has been {secrets.randbelow(10**5) / 100} for more than 5 minutes.",
            },
            "startsAt": now,
            "endsAt": "0001-01-01T00:00:00Z",
            "generatorURL": "http://prometheus.example.net/graph?g0.expr=up",
            "fingerprint": secrets.token_hex(8),
        }

    return json.dumps({"version": "4", "status": "firing", "alerts": [alert() for _ in range(alerts)]}).encode()


@contextmanager
def heartbeats(port: int) -> Iterator[Callable[[Sequence[str]], None]]:
    """Gives a function that returns once the broker has a heartbeat from each of those terminals."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    client.connect(LOOPBACK, port, keepalive=3600)  # nothing pings while it is not sending

    def send(serial_numbers: Sequence[str]) -> None:
        for start in range(0, len(serial_numbers), UNACKNOWLEDGED_AT_ONCE):
            versions = {"parameter": "12", "emv_config": "4", "application": "5.1.0"}
            body = json.dumps({"ts": clock.now().isoformat(), "versions": versions, "items": {"battery_pct": 80}})
            some = serial_numbers[start : start + UNACKNOWLEDGED_AT_ONCE]
            last = [client.publish(f"tms/status/{serial_number}", body, 1) for serial_number in some][-1]
            while not last.is_published():
                if client.loop():
                    raise ConnectionError("The broker dropped the publisher.")

    wait_until(lambda: not client.loop(0.1) and client.is_connected(), "the broker")
    try:
        yield send
    finally:
        client.disconnect()


def a_beat_a_minute(send: Callable[[Sequence[str]], None], serial_numbers: Sequence[str]) -> Callable[[int], None]:
    """For `repeating`, ten times a second."""
    return lambda turn: send(serial_numbers[turn % 600 :: 600])


@contextmanager
def repeating(work: Callable[[int], object], a_second: float) -> Iterator[list[float]]:
    """In a thread, which hurries if it falls behind. Gives a list of the moments at which each turn ended."""
    stop, ended, started = Event(), list[float](), time.monotonic()

    def repeat() -> None:
        while not stop.wait(max(0, started + len(ended) / a_second - time.monotonic())):
            work(len(ended))
            ended.append(time.monotonic())

    with ThreadPoolExecutor(1) as thread:
        repeated = thread.submit(repeat)
        try:
            yield ended
        finally:
            stop.set()
        repeated.result()
