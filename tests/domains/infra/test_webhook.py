import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import OperationalError, connections
from django.test import Client
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core import clock
from apps.estate import identity
from apps.sensors.alerts import intake, payloads
from apps.sensors.conditions import Source
from apps.sensors.models import Observation
from apps.sensors.refusals import count_refusals, refusal_counts
from tests.support.cards import CARD
from tests.support.prometheus import NO_END, alert, body
from tests.support.users import logged_in, with_token

WEBHOOK = "/api/v1/webhooks/alertmanager"
NOW = datetime(2026, 12, 15, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def at_noon():
    with clock.stopped_at(NOW):
        yield


@pytest.fixture
def sender(make_user):
    return with_token(make_user("alertmanager", "integration"))


def post(client, content):
    return client.post(WEBHOOK, content, content_type="application/json")


def stored(*fields):
    return list(Observation.objects.order_by("id").values_list(*fields, flat=len(fields) == 1))


def test_each_change_of_state_is_stored_once(sender):
    firing, resolved, again = alert(), alert(end="2026-12-15T09:00:00Z"), alert(start="2026-12-15T10:00:00Z")
    for each in (firing, firing, resolved, resolved, again, resolved, firing):
        assert post(sender, body(each, each, status="firing")).json() == {"accepted": 2, "set_aside": {}}
    assert [(clears, at.hour) for clears, at in stored("clears", "occurred_at")] == [(False, 8), (True, 9), (False, 10)]


def test_a_repeat_in_another_spelling_adds_nothing(sender):
    plain = alert(start="2026-12-15T08:00:00.123456Z")
    post(sender, body(plain, plain | {"fingerprint": payloads.fingerprint_of(plain["labels"])}))
    post(sender, body(alert(start="2026-12-15T03:00:00.123456789-05:00", annotations={"value": "new"})))
    assert len(stored("id")) == 1


def test_grafana_rules_that_differ_only_in_hidden_labels_stay_apart(sender):
    post(sender, body(alert(fingerprint="a1", values={"B": 2.5}), alert(fingerprint="b2"), version="1", orgId=1))
    assert len(stored("id")) == 2


@pytest.mark.parametrize(
    ("group", "end", "clears"),
    [("resolved", NO_END, True), ("firing", NO_END, False), (None, NO_END, False), (None, "2026-12-15T09:00Z", True)],
)
def test_an_alert_with_no_status(sender, group, end, clears):
    post(sender, body(alert(end=end, status=None), status=group))
    assert stored("clears") == [clears]


@pytest.mark.parametrize("start", [None, "", NO_END])
def test_with_no_start_only_a_change_of_status_is_news(sender, start):
    for status in ("firing", "firing", "resolved", "resolved", "firing", "firing"):
        assert post(sender, body(alert(start=start, status=status))).status_code == 200
    assert stored("clears") == [False, True, False]


@pytest.mark.parametrize("start", ["soon", 1797321600, "9999-12-31T23:59:59-12:00", "2031-01-01T00:00:00Z"])
def test_an_odd_or_future_start_counts_from_its_arrival(sender, start):
    post(sender, body(alert(start=start)))
    with clock.stopped_at(NOW + timedelta(hours=4)):
        post(sender, body(alert(start=start)))
    assert stored("occurred_at") == [NOW]


def test_odd_alerts_are_counted_and_cost_the_others_nothing(sender):
    odd = [7, None, {"labels": []}, alert(status="maybe")]
    usable = [alert("\ud800\x00", labels={"n": 1e999, "deep": [[1]]}), alert(start="2030-01-01T00:00Z"), alert("Plain")]
    reply = post(sender, body(*odd, *usable, truncatedAlerts=4))
    set_aside = {"malformed_alert": 2, "no_labels": 1, "unknown_status": 1}
    assert reply.json() == {"accepted": 3, "set_aside": set_aside}
    assert len(stored("id")) == 3
    assert {reason: n for (_, reason), n in refusal_counts().items()} == set_aside | {"clock_skew": 1, "truncated": 4}
    assert post(sender, body(*odd)).status_code == 422


BAD_BODIES = {
    "cut short": (lambda: body(alert())[:-9], 400, "malformed"),
    "no alerts": (lambda: b'{"alerts": {}}', 400, "malformed"),
    "binary": (lambda: b"\x1f\x8b\xff", 400, "malformed"),
    "deep": (lambda: b"[" * 200_000, 400, "too_deep"),
    "long": (lambda: b" " * (payloads.LARGEST_BODY + 1), 413, "oversized"),
    "many alerts": (lambda: body(*[1] * (payloads.MOST_ALERTS + 1)), 413, "oversized"),
    "many values": (lambda: body([[]] * payloads.MOST_VALUES), 413, "oversized"),
}


@pytest.mark.parametrize(("content", "status", "reason"), BAD_BODIES.values(), ids=BAD_BODIES)
def test_a_bad_body_is_refused_and_counted(sender, content, status, reason):
    reply = post(sender, content())
    assert (reply.status_code, refusal_counts()) == (status, {("alertmanager", reason): 1})
    assert reply.json()["error"]["message"]


def test_a_batch_past_djangos_own_limit_is_taken(sender):
    content = body(*(alert(f"A{n}", annotations={"text": "word " * 2000}) for n in range(300)))
    assert len(content) > 2.5 * 2**20
    assert post(sender, content).json()["accepted"] == 300


def test_secrets_are_redacted_without_asking_the_estate(sender, monkeypatch):
    monkeypatch.setattr(identity, "known_identifiers", pytest.fail)
    secrets = {"card": int(CARD), CARD: "x", "password": "hunter2", "long": "x" * 16_380 + CARD}
    post(sender, body(alert("y" * 186 + f" {CARD}", CARD, labels=secrets, annotations=secrets, fingerprint=CARD)))
    [row] = Observation.objects.values()
    assert CARD[6:12] not in str(row)
    assert "hunter2" not in str(row)


def test_a_storage_failure_asks_for_a_retry(sender, monkeypatch):
    def fail(*arguments):
        raise OperationalError("disk full")

    monkeypatch.setattr(intake, "store", fail)
    reply = post(sender, body(alert()))
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "unavailable")


def test_who_may_send(make_user):
    clients = [
        (Client(), 401),
        (logged_in(make_user("browser", "supervisor")), 401),
        (with_token(make_user("olive", "operator")), 403),
        (with_token(make_user("shop", "integration", merchants=["M1"])), 403),
    ]
    for client, status in clients:
        assert post(client, body(alert())).status_code == status
    assert not stored("id")
    assert post(with_token(make_user("sue", "supervisor")), body(alert())).status_code == 200


def test_racing_senders_store_each_alert_once_and_lose_no_count(transactional_db):
    def send(_):
        try:
            intake.take_alerts(body(alert(), alert("Undated", start=None)))
            count_refusals(Source.MQTT, {"malformed": 2})
        finally:
            connections.close_all()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(24)))
    assert (len(stored("id")), refusal_counts()) == (2, {("mqtt", "malformed"): 48})


ANY = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text() | st.datetimes().map(datetime.isoformat),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
FIELDS = st.sampled_from(["status", "labels", "annotations", "startsAt", "endsAt", "fingerprint"])


@settings(max_examples=60)
@given(st.dictionaries(FIELDS, ANY))
def test_no_alert_costs_its_neighbour_or_is_stored_twice(db, odd):
    Observation.objects.all().delete()
    content = json.dumps({"alerts": [alert("Odd") | odd, alert("Sound")]}).encode()
    receipt = intake.take_alerts(content)
    intake.take_alerts(content)
    assert "Sound" in stored("data__name")
    assert len(stored("id")) == receipt.accepted


def test_observations_are_paged_filtered_and_scoped(sender, make_user):
    post(sender, body(*(alert(f"A{n}") for n in range(3)), alert("A0", end="2026-12-15T09:00Z")))
    Observation.objects.create(
        key="k",
        source="sweep",
        kind="terminal.offline",
        subject_type="terminal",
        mid="M1",
        occurred_at=NOW,
        received_at=NOW,
    )

    def listed(client, query):
        return client.get(f"/api/v1/observations?{query}").json()

    page = listed(sender, "source=alertmanager&limit=2&offset=1")
    assert (page["count"], [item["data"]["name"] for item in page["items"]]) == (4, ["A2", "A1"])
    counts = [listed(sender, query)["count"] for query in ("", "clears=true", "kind=alert", "until=2026-12-15")]
    assert counts == [5, 1, 4, 0]
    assert listed(sender, "source=pigeon")["error"]["code"] == "invalid"
    shop = with_token(make_user("shop", merchants=["M1"]))
    assert [listed(shop, query)["count"] for query in ("", "source=alertmanager")] == [1, 0]
