"""What becomes of a message, with no broker."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.domains.fleet.mqtt_log import get_mqtt_event_log
from apps.estate import models as tables
from apps.sensors.broker import broker_is_healthy, listening_span
from apps.sensors.models import Listener, Observation, Presence
from apps.sensors.mqtt.events import LONGEST_FIELD, LONGEST_LOG
from apps.sensors.mqtt.intake import Batch
from apps.sensors.mqtt.messages import Heartbeat, parse
from apps.sensors.mqtt.session import Session
from apps.sensors.presence import last_seen
from apps.sensors.refusals import refusal_counts
from apps.tools.boundary import Caller, read
from tests.sensors.mqtt.conftest import SERIALS, hear
from tests.support.cards import CARD, MASKED
from tests.support.estates import NOW

MINUTE = timedelta(minutes=1)
FIELDS = ["ts", "versions", "items", "config_type", "version", "result", "checksum", "message", "package_id"]
TOPICS = ["tms/status/SN001", "ota/ack/SN001", "ota/file_download/SN001", "ota/pos/SN001/logpush"]


def test_a_heartbeat_stores_no_observation_and_never_moves_time_back(terminals):
    hear(("tms/status/SN001", {}))
    hear(("tms/status/SN001", {}), ("tms/status/sn002", {}), at=NOW - MINUTE)
    assert last_seen(SERIALS) == {"SN001": NOW}
    assert not Observation.objects.exists()


@pytest.mark.parametrize("ts", [NOW, NOW.timestamp(), int(NOW.timestamp()) * 1000, "2031-03-20T09:00:00"])
def test_the_forms_of_ts(ts):
    assert parse("tms/status/A", json.dumps({"ts": ts}, default=str).encode()) == Heartbeat("A", NOW)


def test_a_wrong_clock_is_counted_and_dates_nothing(terminals):
    hear(("tms/status/SN001", {"ts": "9999-12-31T23:59:59-23:00"}), ("ota/ack/SN001", {"ts": 0}))
    assert last_seen(SERIALS) == {"SN001": NOW}
    assert Observation.objects.get().occurred_at == NOW
    assert refusal_counts() == {("mqtt", "skewed_clock"): 1}


def test_a_field_of_the_wrong_type_costs_only_itself():
    event = parse("ota/ack/A", b'{"ts": "soon", "version": 7, "result": ["failed"], "other": 1}')
    assert (event.device_time, event.fields) == (None, {"version": "7"})


def test_a_retained_message_is_set_aside():
    batch = Batch()
    batch.add("tms/status/A", b"{}", retained=True)
    assert (batch.heartbeats, batch.refusals) == ([], {"retained": 1})


def test_what_is_a_repeat(terminals):
    dated, undated = ("ota/ack/SN001", {"ts": NOW, "result": "failed"}), ("ota/ack/SN002", {"result": "failed"})
    hear(dated, undated, dated, undated, at=NOW - MINUTE)
    hear(dated, undated, at=NOW + MINUTE)
    hear(dated, undated, at=NOW + 90 * MINUTE, waited=89 * MINUTE)  # sent again after the sensor was away
    assert Counter(row.subject_ref for row in Observation.objects.all()) == {"SN001": 1, "SN002": 1}
    hear(dated, undated, at=NOW + 120 * MINUTE)
    assert Counter(row.subject_ref for row in Observation.objects.all()) == {"SN001": 1, "SN002": 2}


def test_no_card_number_is_stored_even_where_the_text_is_cut(terminals):
    hear(
        ("ota/ack/SN001", {name: int(CARD) for name in FIELDS}),
        ("ota/file_download/SN001", {"package_id": int(CARD), "message": "x" * (LONGEST_FIELD - 15) + f" {CARD}"}),
        (f"ota/{CARD}/SN001/logpush", (f"{CARD} " + "x" * (LONGEST_LOG - 15)).encode()),
        (f"tms/status/{CARD}", {}),
    )
    everything = str([*Observation.objects.values(), *Presence.objects.values()])
    assert Observation.objects.filter(data__cut=True).count() == 2
    assert MASKED in everything
    assert CARD[6:12] not in everything


_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.datetimes().map(str),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
_payloads = st.binary() | (_values | st.dictionaries(st.sampled_from(FIELDS), _values)).map(json.dumps).map(str.encode)


@settings(max_examples=200)
@given(st.sampled_from(TOPICS) | st.text() | st.text().map("ota/ack/{}".format), _payloads)
def test_anything_is_read_or_refused(topic, payload):
    batch = Batch()
    batch.add(topic, payload)
    assert len(batch.heartbeats) + len(batch.events) + batch.refusals.total() == 1
    assert batch.refusals.keys() <= {"odd_topic", "empty", "malformed"}


def test_damaged_payloads_can_be_stored_and_read_back(terminals):
    chance = random.Random(5)
    whole = json.dumps(dict.fromkeys(FIELDS, "1") | {"ts": "2031-03-20T09:00:00+04:00", "package_id": 1}).encode()
    splinters = [b"", b"9" * 30, b"-", b"1e999", b"NaN", b"\\u0000", b"\\ud800", b"\xff", b"\x00", b"[", b'"', b"0"]

    def damaged():
        at = chance.randrange(len(whole))
        return whole[:at] + chance.choice(splinters) + whole[at + chance.randrange(3) :]

    hear(*((chance.choice(TOPICS), damaged()) for _ in range(3000)))
    window = {"serial_number": "SN001", "start": NOW, "end": NOW + MINUTE}
    log = read(get_mqtt_event_log, window, Caller("test")).result
    assert log.total == Observation.objects.count() > len(log.events) == 500
    assert log.capped
    assert refusal_counts()["mqtt", "malformed"] > 500


def test_the_event_log_keeps_to_the_merchants_of_its_caller(estate, make_user):
    for mid, serial in (("M1", "A"), ("M2", "B")):
        estate.add_merchant(mid)
        estate.add(tables.Terminal, serial_number=serial, merchant_id=mid)
        hear((f"ota/ack/{serial}", {"result": "failed"}), (f"tms/status/{serial}", {}), at=NOW - MINUTE)
        hear((f"ota/pos/{serial}/logpush", b"up"))
    caller = Caller.of(make_user(merchants=["M1"]), "test")

    def log(serial, **more):
        window = {"serial_number": serial, "start": NOW - MINUTE, "end": NOW + MINUTE}
        return read(get_mqtt_event_log, window | more, caller).result

    assert [(each.event, each.text or each.result) for each in log("A").events] == [
        ("log", "up"),
        ("push_answer", "failed"),
    ]
    assert (log("A", event="log").total, log("A").last_seen) == (1, NOW - MINUTE)
    assert log("B") == log("NOBODY")
    assert (log("B").total, log("B").last_seen) == (0, None)


def test_health_lapses_with_a_killed_sensor(db, settings):
    assert broker_is_healthy()
    settings.MQTT_URL = "mqtt://127.0.0.1"
    assert not broker_is_healthy()
    Session("one").save(connected=True)
    assert broker_is_healthy()
    Listener.objects.update(connected_until=timezone.now())
    assert not broker_is_healthy()


def test_hearing_nobody_is_not_listening(db, settings):
    settings.MQTT_URL = "mqtt://127.0.0.1"
    session, spans = Session("one"), []
    for minutes, heartbeats in ((0, 1), (1, 1), (9, 0), (10, 1), (11, 1)):
        session.stored(heartbeats)
        session.caught_up(NOW + minutes * MINUTE)
        session.save(connected=True)
        spans.append(listening_span())
    first = (NOW, NOW + MINUTE)
    assert spans == [None, first, first, None, (NOW + 10 * MINUTE, NOW + 11 * MINUTE)]


@pytest.mark.parametrize(
    "will", [{"status": "offline"}, {"alive": False}, {"online": 0}, {"state": " DISCONNECTED"}, {"event": "last_will"}]
)
def test_a_last_will_is_no_heartbeat(terminals, will):
    hear(("tms/status/SN001", will | {"ts": NOW}), ("tms/status/SN002", {"status": "online", "alive": True}))
    assert last_seen(SERIALS) == {"SN002": NOW}
    assert refusal_counts() == {("mqtt", "last_will"): 1}


@pytest.mark.parametrize("payload", [b"{}\0", b"{}\r\n\0\0", b"\xef\xbb\xbf{}"])
def test_a_payload_as_firmware_ends_or_begins_it(payload):
    assert parse("tms/status/A", payload) == Heartbeat("A", None)
