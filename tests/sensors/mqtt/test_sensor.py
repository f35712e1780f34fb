"""`manage.py sense` against a real Mosquitto."""

import signal
import subprocess
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from apps.estate import models as tables
from apps.sensors.broker import broker_is_healthy, listening_span
from apps.sensors.models import Listener, Observation, Presence
from apps.sensors.presence import last_seen
from apps.sensors.refusals import refusal_counts
from tests.sensors.mqtt.conftest import SERIALS
from tests.support.cards import CARD, MASKED
from tests.support.mosquitto import Mosquitto
from tests.support.servers import free_port, program, wait_until


def answer(publish, numbers):
    """Every other one has no `ts`."""
    for number in numbers:
        dated = {"ts": "2030-01-01T00:00:00Z"} if number % 2 else {}
        publish(f"ota/ack/{SERIALS[number % 50]}", {"version": f"v{number}", "result": "ok", **dated})


def stored():
    return sorted(int(data["version"][1:]) for data in Observation.objects.values_list("data", flat=True))


def caught_up():
    now = timezone.now()
    wait_until(lambda: not Listener.objects.filter(caught_up_at__lt=now).exists(), "the sensors to catch up", 30)


def test_killing_the_sensor_mid_stream_loses_nothing_and_doubles_nothing(broker, sensors):
    first = sensors(broker.url)
    with broker.publisher() as publish:
        answer(publish, range(3000))
        wait_until(Observation.objects.exists, "the first batch")
        first.kill()
        first.wait()
        answer(publish, range(3000, 3500))
    second = sensors(broker.url)
    caught_up()
    assert second.client_id == first.client_id
    assert stored() == list(range(3500))


def test_killing_the_broker_mid_stream_loses_nothing_and_doubles_nothing(tmp_path, sensors, settings):
    saving = "persistence true", f"persistence_location {tmp_path}/", "autosave_interval 1", "autosave_on_changes true"
    with Mosquitto(tmp_path, *saving) as broker:
        settings.MQTT_URL = broker.url
        sensor = sensors(broker.url)
        assert broker_is_healthy()
        with broker.publisher() as publish:
            answer(publish, range(100))
        wait_until(lambda: len(stored()) == 100, "the first hundred")
        sensor.send_signal(signal.SIGSTOP)  # stopped, so that the next are in flight when the broker dies
        with broker.publisher() as publish:
            answer(publish, range(100, 200))
        broker.kill()
        sensor.send_signal(signal.SIGCONT)
        wait_until(lambda: not broker_is_healthy(), "the loss to be known", 10)
        sensor.send_signal(signal.SIGSTOP)  # so that the terminals are back before it is
        broker.start()
        with broker.publisher() as publish:
            answer(publish, range(200, 300))
        sensor.send_signal(signal.SIGCONT)
        caught_up()
        assert broker_is_healthy()
    assert stored() == list(range(300))


def test_two_sensors_share_the_load_and_a_retired_one_leaves_nothing_behind(broker, sensors, settings):
    settings.MQTT_URL = broker.url
    first, second = sensors(broker.url), sensors(broker.url)
    assert first.client_id != second.client_id
    with broker.publisher() as publish:
        answer(publish, [*range(200), 0, *range(200)])
    caught_up()
    assert stored() == list(range(200))

    second.terminate()
    assert second.wait(10) == 0
    with broker.publisher() as publish:
        answer(publish, range(200, 300))
    now = timezone.now()
    wait_until(Listener.objects.filter(caught_up_at__gt=now).exists, "the first to catch up")
    assert len(stored()) == 250

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("apps.core.clock.now", timezone.now)
        call_command("sense", "--retire")
    with broker.publisher() as publish:
        answer(publish, range(300, 400))
    caught_up()
    assert stored() == list(range(400))
    assert [listener.client_id for listener in Listener.objects.all()] == [first.client_id]


def test_retained_and_bad_messages_are_no_news_and_stop_nothing(broker, sensors):
    with broker.publisher() as publish:
        publish("tms/status/SN001", {}, retain=True)
        publish("ota/ack/SN001", {"result": "failed"}, retain=True)
    sensor = sensors(broker.url)
    with broker.publisher() as publish:
        for _ in range(1100):  # together more than the window, so they must be acknowledged
            publish("ota/ack/SN002", b"\xff{")
            publish("tms/status/STRANGER", {})
        publish("tms/status/SN002", "[" * 4000 + "]" * 4000)
        publish("ota/pos/SN002/logpush", b"x" * 100_000)
        publish("ota/pos/SN002/logpush", b"x" * 2_000_000)
        publish("tms/status/", {})
        publish("ota/pos/SN003/logpush", f"declined {CARD}")
        publish("tms/status/SN004", {}, qos=0)
    caught_up()
    assert list(last_seen(SERIALS)) == ["SN004"]
    assert [row.data["text"] for row in Observation.objects.all()] == [f"declined {MASKED}"]
    counts = {reason: total for (_, reason), total in refusal_counts().items()}
    assert counts == {"malformed": 1101, "unknown_terminal": 1100, "oversized": 1, "odd_topic": 1}
    assert len(sensor.log.read_text().splitlines()) == 1


@pytest.mark.parametrize("away", ["estate", "portal"])
def test_nothing_is_acknowledged_while_a_database_is_away(away, broker, sensors, terminals, settings):
    def rename(table, to):
        if away == "estate":
            terminals.execute(tables.Terminal, f"ALTER TABLE {table} RENAME TO {to}")
        else:
            connection.cursor().execute(f"ALTER TABLE {table} RENAME TO {to}")

    settings.MQTT_URL = broker.url
    table = (tables.Terminal if away == "estate" else Observation)._meta.db_table
    sensor = sensors(broker.url)
    rename(table, "away")
    try:
        with broker.publisher() as publish:
            answer(publish, range(100))
        wait_until(lambda: "must wait" in sensor.log.read_text(), "the sensor to say so")
        assert broker_is_healthy()
        if away == "estate":  # what it held must still be the broker's to send again
            sensor.kill()
            sensor.wait()
    finally:
        rename("away", table)
    if away == "estate":
        sensors(broker.url)
    caught_up()
    assert stored() == list(range(100))


def test_a_backlog_brings_nobody_back_and_makes_no_clock_wrong(broker, sensors, settings):
    settings.MQTT_URL = broker.url
    sensor = sensors(broker.url)
    sensor.terminate()
    sensor.wait()
    assert not broker_is_healthy()
    stopped_at, sent_at = (timezone.now() - timedelta(hours=hours) for hours in (2, 1))
    Listener.objects.update(caught_up_at=stopped_at)
    with broker.publisher() as publish:
        for _ in range(2500):  # more than one window
            publish("tms/status/SN001", {"ts": sent_at})
        publish("tms/status/SN002", {})
    sensors(broker.url)
    caught_up()
    assert last_seen(SERIALS) == {"SN001": sent_at, "SN002": stopped_at}
    assert not Presence.objects.exclude(clock_offset_s=None).exists()
    assert listening_span() is None


def test_tls_and_credentials(tmp_path, sensors):
    key, certificate, passwords = (tmp_path / name for name in ("key.pem", "certificate.pem", "passwords"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    made = [*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl", "openssl"), *made], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd", "mosquitto"), "-c", "-b", passwords, "till", "s3/cr@t"], check=True)
    port = free_port()
    secure = f"password_file {passwords}", f"listener {port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}"
    with Mosquitto(tmp_path, *secure) as broker:
        url, trust = f"mqtts://till:s3%2Fcr%40t@127.0.0.1:{port}", {"SSL_CERT_FILE": str(certificate)}
        untrusting, mistaken = sensors(url, wait=False), sensors(url.replace("s3", "s4"), wait=False, **trust)
        wait_until(lambda: "certificate verify failed" in untrusting.log.read_text(), "a refusal of the certificate")
        wait_until(lambda: "Not authorized" in mistaken.log.read_text(), "a refusal of the password")
        assert "cr@t" not in mistaken.log.read_text()
        sensors(url, **trust)
        assert Listener.objects.count() == 1
        with broker.publisher() as publish:
            answer(publish, range(100))
        caught_up()
    assert stored() == list(range(100))


@pytest.mark.parametrize("url", ["", "http://127.0.0.1", "mqtt://", "mqtt://till:se/cret@127.0.0.1", "mqtt://a..b"])
def test_a_wrong_url_is_explained_without_being_repeated(url, db, settings):
    settings.MQTT_URL = url
    with pytest.raises(CommandError, match="MQTT_URL") as refusal:
        call_command("sense")
    assert "cret" not in str(refusal.value)
