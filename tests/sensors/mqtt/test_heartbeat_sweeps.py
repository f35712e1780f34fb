"""MQTT makes the sweeps sooner, and never doubles or fights them."""

from datetime import timedelta

import pytest

from apps.core import clock
from apps.domains.fleet.schedules import hurry_sweeps
from apps.domains.fleet.sweeps.clocks import CLOCKS
from apps.domains.fleet.sweeps.silence import SILENCE
from apps.estate import models as tables
from apps.sensors.conditions import Kind, Source
from apps.sensors.models import Observation
from apps.sensors.mqtt.session import Session
from apps.sensors.sweeps.contract import all_sweeps
from apps.sensors.sweeps.running import run_sweep
from tests.sensors.mqtt.conftest import hear
from tests.support.estates import NOW


def minute(number):
    return NOW + timedelta(minutes=number)


class Shop:
    """Terminals A and B, the TMS and one sensor, a minute at a time."""

    def __init__(self, estate):
        self.estate, self.session, self.minutes = estate, Session("one"), 0
        estate.add_all(tables.Terminal, [{"serial_number": name, "status": "online", "heart": NOW} for name in "AB"])

    def passes(self, minutes, *, we_hear="AB", tms_hears=None, a_is_ahead=0):
        for _ in range(minutes):
            self.minutes += 1
            now = minute(self.minutes)
            for name in we_hear if tms_hears is None else tms_hears:
                update = f"UPDATE tms_terminals SET heart = '{now:%Y-%m-%d %H:%M:%S}' WHERE serial_number = '{name}'"
                self.estate.execute(tables.Terminal, update)
            if we_hear:
                times = {"A": now + timedelta(seconds=a_is_ahead), "B": now}
                hear(*((f"tms/status/{name}", {"ts": times[name]}) for name in we_hear), at=now)
                self.session.stored(len(we_hear))
                self.session.caught_up(now + timedelta(seconds=1))
                self.session.save(connected=True)
            else:
                self.session.interrupted()
            with clock.stopped_at(now + timedelta(seconds=2)):
                for sweep in all_sweeps():
                    if sweep.name in (SILENCE.name, CLOCKS.name):
                        run_sweep(sweep)

    def reads_offset(self, seconds):
        reading = {"item_key": "clock_offset_s", "item_value": str(seconds), "reported_at": minute(self.minutes)}
        self.estate.add(tables.StatusItem, serial_number="A", **reading)


@pytest.fixture
def shop(estate, settings):
    settings.MQTT_URL = "mqtt://127.0.0.1"
    return Shop(estate)


def story(kind=Kind.OFFLINE):
    rows = Observation.objects.filter(kind=kind).order_by("id")
    return [
        (row.subject_ref, "cleared" if row.clears else "raised", (row.received_at - NOW) // timedelta(minutes=1))
        for row in rows
    ]


@pytest.mark.parametrize(("url", "raised_in"), [("mqtt://127.0.0.1", 5), ("", 7)])
def test_silence_is_one_episode_with_or_without_mqtt_but_sooner_with(shop, settings, url, raised_in):
    settings.MQTT_URL = url
    shop.passes(2)
    shop.passes(10, we_hear="B")
    shop.passes(2)
    assert story() == [("A", "raised", raised_in), ("A", "cleared", 13)]
    assert Observation.objects.earliest("id").occurred_at == minute(2)


def test_our_own_deafness_is_no_outage(shop):
    shop.passes(2)
    shop.passes(20, we_hear="", tms_hears="AB")
    shop.passes(10, we_hear="B", tms_hears="AB")
    shop.passes(2)
    shop.passes(10, we_hear="B", tms_hears="AB")
    assert story() == []


def test_silence_counts_only_while_every_session_is_listening(shop):
    Session("stopped").save(connected=True)
    shop.passes(2)
    shop.passes(10, we_hear="B")
    assert story() == [("A", "raised", 7)]


def test_a_restart_of_the_sensor_does_not_bring_a_terminal_back(shop):
    shop.passes(2)
    shop.passes(3, we_hear="B")
    shop.session.interrupted()
    shop.passes(5, we_hear="B")
    assert story() == [("A", "raised", 5)]


def test_a_return_clears_once_though_the_tables_lag(shop):
    shop.passes(8, we_hear="B")
    shop.passes(20, tms_hears="B")
    shop.passes(3)
    assert story() == [("A", "raised", 5), ("A", "cleared", 9)]


def test_what_the_tms_marks_offline_while_it_hears_it_stays_offline(shop):
    shop.estate.execute(tables.Terminal, "UPDATE tms_terminals SET status = 'offline' WHERE serial_number = 'A'")
    shop.passes(10)
    assert story() == [("A", "raised", 1)]


def test_a_wrong_clock_is_raised_once_whoever_else_reports_it(shop):
    shop.reads_offset(0)
    shop.passes(1, a_is_ahead=-900)  # one heartbeat that was held back
    shop.passes(1)
    shop.passes(5, a_is_ahead=900)
    shop.reads_offset(900)
    shop.passes(2, a_is_ahead=900)
    shop.passes(2)
    shop.reads_offset(0)
    shop.passes(2)
    assert story(Kind.CLOCK_SKEW) == [("A", "raised", 5), ("A", "cleared", 12)]
    assert story() == []


def test_a_clock_with_no_readings_clears_by_heartbeats_and_does_not_flap_at_the_limit(shop):
    for offset in (125, 115, 125, 0):
        shop.passes(3, a_is_ahead=offset)
    assert story(Kind.CLOCK_SKEW) == [("A", "raised", 3), ("A", "cleared", 10)]


def test_a_refusal_runs_the_push_sweep_at_once(shop):
    push = {"serial_number": "A", "config_type": "parameter", "version": "2"}
    template = shop.estate.add(tables.Template, config_type="parameter", version="2", is_active=True)
    shop.estate.add(tables.Push, **push, template_id=template["id"], status="failed", inserted_at=minute(-1))
    hear(("ota/ack/B", {"result": "ok"}))
    hurry_sweeps()
    assert story(Kind.PUSH_FAILED) == []
    hear(("ota/ack/A", {"result": "failed"}))
    hurry_sweeps()
    hurry_sweeps()
    assert list(Observation.objects.filter(kind=Kind.PUSH_FAILED).values_list("source", "subject_ref")) == [
        (Source.SWEEP, "A")
    ]


def test_a_last_will_does_not_end_an_outage(shop):
    shop.passes(2)
    shop.passes(8, we_hear="B")
    hear(("tms/status/A", {"status": "offline"}), at=minute(shop.minutes))
    shop.passes(1, we_hear="B")
    assert story() == [("A", "raised", 5)]
