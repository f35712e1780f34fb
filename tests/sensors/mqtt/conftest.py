import json
import subprocess
from datetime import timedelta

import pytest

from apps.core import clock
from apps.estate import models as tables
from apps.sensors.models import Listener
from apps.sensors.mqtt.intake import Batch, Intake
from apps.sensors.mqtt.timing import Span
from tests.support.mosquitto import Mosquitto
from tests.support.processes import MANAGE, environment_of
from tests.support.servers import wait_until

SERIALS = [f"SN{number:03}" for number in range(50)]


@pytest.fixture
def terminals(estate):
    estate.add_all(tables.Terminal, [{"serial_number": serial, "status": "online"} for serial in SERIALS])
    return estate


def hear(*messages, at=None, waited=timedelta(seconds=1)):
    """Store (topic, payload) pairs as a sensor would at `at`, having last caught up `waited` before."""
    batch, at = Batch(), at or clock.now()
    for topic, payload in messages:
        batch.add(topic, payload if isinstance(payload, bytes) else json.dumps(payload, default=str).encode())
    with clock.stopped_at(at):
        Intake().store(batch, Span(at - waited, at))


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture
def sensors(transactional_db, terminals, tmp_path):
    """Starts `sense` processes. Each is returned once it has caught up, with `log` naming its output."""
    started = []

    def start(url, *, wait=True, **environment):
        log, marks = tmp_path / f"sensor-{len(started)}.log", dict(Listener.objects.values_list("pk", "caught_up_at"))
        with log.open("w") as output:
            env = environment_of(terminals, MQTT_URL=url, **environment)
            process = subprocess.Popen([*MANAGE, "sense"], env=env, stdout=output, stderr=output)
        started.append(process)
        process.log = log
        wait_until(lambda: ".\n" in log.read_text() or process.poll() is not None, "the sensor to start")
        assert process.poll() is None, log.read_text()
        process.client_id = name = log.read_text().splitlines()[0].rpartition(" ")[2].removesuffix(".")
        if wait:
            row = Listener.objects.filter(pk=name)
            wait_until(lambda: (each := row.first()) and each.caught_up_at != marks.get(name), "it to subscribe", 20)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
