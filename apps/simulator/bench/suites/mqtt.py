"""Heartbeats: a backlog drained in turn by a bare subscriber and by `sense`, then the whole fleet's steady beat."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from statistics import median

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from apps.core import clock
from apps.estate.models import Terminal
from apps.sensors.models import Listener, Presence
from apps.sensors.mqtt.link import WINDOW
from apps.simulator.bench.measures import Measure, at_least, at_most, seconds_for
from apps.simulator.bench.plan import Plan
from apps.simulator.bench.servers import LOOPBACK, mosquitto, wait_until
from apps.simulator.bench.traffic import a_beat_a_minute, heartbeats, repeating
from apps.simulator.isolation import MANAGE

Send = Callable[[Sequence[str]], None]


def measure(plan: Plan) -> Iterator[Measure]:
    serials = list(Terminal.objects.values_list("serial_number", flat=True))
    plan.random().shuffle(serials)
    with mosquitto(plan.folder) as port, heartbeats(port) as send:
        with _sensing(port):  # from now on the broker keeps its messages
            wait_until(Listener.objects.exists, "the sensor")
            _catch_up()
        rounds = [_drain_in_turn(port, send, serials) for _ in range(plan.rounds)]
        bare, ours = (len(serials) / median(seconds) for seconds in zip(*rounds, strict=True))
        detail = f"{ours:,.0f} a second stored, against {bare:,.0f} counted"
        yield at_least("heartbeats, against a bare subscriber", ours / bare, "times", 0.5, detail)
        with _sensing(port):
            _catch_up()
            with repeating(a_beat_a_minute(send, serials), 10) as turns:
                lags = [_lag_after(0.25) for _ in range(32 * plan.rounds)]
    half, rate = len(lags) // 2, len(serials) / 10 * (len(turns) - 1) / (turns[-1] - turns[0])
    detail = f"worst lag {max(lags):.1f} s, in {len(lags) / 4:.0f} s at {rate:,.0f} heartbeats a minute"
    yield at_most("growth of the sensor's lag", median(lags[half:]) - median(lags[:half]), "s", 0.5, detail)


def _drain_in_turn(port: int, send: Send, serials: Sequence[str]) -> tuple[float, float]:
    bare, heard = Client(CallbackAPIVersion.VERSION2, "bare", protocol=MQTTv5), 0
    wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    wishes.SessionExpiryInterval, wishes.ReceiveMaximum = 3600, WINDOW
    bare.on_subscribe = _hang_up
    bare.connect(LOOPBACK, port, clean_start=False, properties=wishes)
    bare.subscribe("tms/status/+", 1)
    bare.loop_forever()

    def count(*details: object) -> None:
        nonlocal heard
        if (heard := heard + 1) == len(serials):
            bare.disconnect()

    long_ago = clock.now() - timedelta(days=1)
    Presence.objects.update(last_seen=long_ago)
    send(serials)
    bare.on_message = count
    bare.connect(LOOPBACK, port, clean_start=False, properties=wishes)
    bare_seconds = seconds_for(bare.loop_forever)
    forgetter = Client(CallbackAPIVersion.VERSION2, "bare", clean_session=True)
    forgetter.on_connect = _hang_up
    forgetter.connect(LOOPBACK, port)
    forgetter.loop_forever()
    stored = Presence.objects.filter(last_seen__gt=long_ago)
    with _sensing(port):
        our_seconds = seconds_for(lambda: wait_until(stored.filter(pk=serials[-1]).exists, "the last heartbeat"))
        _catch_up()
    if stored.count() != len(serials):
        raise RuntimeError("Heartbeats were lost.")
    return bare_seconds, our_seconds


def _hang_up(client: Client, *details: object) -> None:
    client.disconnect()


@contextmanager
def _sensing(port: int) -> Iterator[None]:
    """From the moment at which it has started up and is about to connect."""
    environment = os.environ | {"MQTT_URL": f"mqtt://{LOOPBACK}:{port}"}
    with subprocess.Popen([*MANAGE, "sense"], env=environment, stdout=subprocess.PIPE) as sensor:
        try:
            if not (sensor.stdout and sensor.stdout.readline()):
                raise RuntimeError("`sense` did not start.")
            yield
        finally:
            sensor.terminate()


def _catch_up() -> None:
    wait_until(Listener.objects.filter(caught_up_at__gt=clock.now()).exists, "the sensor to catch up")


def _lag_after(seconds: float) -> float:
    time.sleep(seconds)
    return (clock.now() - Listener.objects.latest("caught_up_at").caught_up_at).total_seconds()
