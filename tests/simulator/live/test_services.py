"""The gateway, Prometheus and MQTT, through the portal's own clients."""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from apps.estate import models as tables
from apps.sensors.prometheus.client import Grid, connected
from apps.sensors.prometheus.signals import MEMORY, signals
from apps.simulator.live.actions import HANDLERS
from apps.simulator.live.gateway import Mishap
from apps.simulator.live.mqtt import Publisher
from apps.tools.action_contract import all_action_tools
from apps.tools.gateway import client
from apps.tools.gateway.client import Result
from tests.support.mosquitto import Mosquitto
from tests.support.servers import wait_until


def a_push(live):
    template = tables.Template.objects.filter(is_active=True, config_type="parameter").first()
    terminal = tables.Terminal.objects.filter(model=template.model).first()
    return {"template_id": template.pk, "serial_number": terminal.serial_number}


def pushes_asked_for():
    return tables.Push.objects.filter(triggered_by="tillwatch").count()


def test_every_tool_of_the_contract_is_implemented():
    assert set(HANDLERS) == {name for name, tool in all_action_tools().items() if not tool.is_local}


def test_one_key_has_one_effect_however_it_is_repeated(live):
    push = a_push(live)
    live.gateway.mishaps += [Mishap.BUSY, Mishap.REPLY_LOST]
    for effects in (0, 1):
        assert client.call("trigger_config_push", push, "k").result is Result.UNKNOWN
        assert pushes_asked_for() == effects
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda key: client.call("trigger_config_push", push, key), ["k", "other"] * 6)
    assert {answer.result for answer in answers} == {Result.DONE}
    assert [effect.key for effect in live.gateway.effects] == ["k", "other"]
    assert pushes_asked_for() == 2
    assert "422" in client.call("trigger_gc", {}, "k").detail


def test_an_answer_that_comes_too_late_has_had_its_effect(live, monkeypatch):
    monkeypatch.setattr(client, "SECONDS", 0.1)
    live.server.delay_seconds = 1
    assert client.call("trigger_gc", {}, "k").result is Result.UNKNOWN
    wait_until(lambda: live.gateway.effects, "the effect")


def test_a_refusal_changes_nothing(live):
    push, keys = a_push(live), tables.Template.objects.filter(config_type="keys_config").first().pk
    cohort = {"template_id": push["template_id"], "serial_numbers": [push["serial_number"], "unknown"]}
    token = live.server.token
    for number, (status, path, bearer, body) in enumerate(
        [
            (401, "actions/trigger_config_push", "wrong", push),
            (401, "faults/hung", token, {}),
            (400, "actions/trigger_config_push", token, [push]),
            (403, "actions/trigger_config_push", token, push | {"template_id": keys}),
            (404, "actions/push_config_to_cohort", token, cohort),
            (404, "actions/release_hold", token, {}),
            (409, "actions/retry_job", token, {"job_id": 1}),
            (422, "actions/trigger_config_push", token, {}),
        ]
    ):
        headers = {"Authorization": f"Bearer {bearer}", "Idempotency-Key": str(number)}
        reply = httpx.post(f"{live.server.url}/{path}", json=body, headers=headers, trust_env=False)
        assert reply.status_code == status, path
    assert live.act("trigger_gc", {}, key="")[0] == 400
    assert (live.gateway.effects, live.faults, pushes_asked_for()) == ([], [], 0)


def test_a_setting_answers_with_the_value_that_it_replaced(live):
    template = tables.Template.objects.filter(config_type="parameter", is_active=False).exclude(model=None).first()
    terminal = tables.Terminal.objects.filter(model=template.model, status="online").first()
    rule = {"group_name": terminal.group_name, "config_type": "parameter"}
    for tool, fixed, name, first, value in (
        ("set_log_level", {}, "level", "info", "debug"),
        ("set_scrape_interval", {}, "seconds", 30, 10),
        ("change_group_rule", rule, "version", "", template.version),
    ):
        assert [client.call(tool, fixed | {name: value}, f"{tool}{n}").previous for n in (1, 2)] == [first, value]
    live.run(hours=3)
    assert tables.Terminal.objects.get(pk=terminal.pk).parameter_config_version == template.version


def test_prometheus_shows_a_sawtooth_and_a_leak_and_nothing_of_the_future(live):
    live.inject("native_leak", strength=0)
    live.run(hours=6)
    with connected() as prometheus:
        grid = Grid(live.now + timedelta(hours=1), timedelta(minutes=10), 79)
        found = {name: prometheus.series(signal.query, grid) for name, signal in signals().items()}
    assert all(found.values())
    (memory,) = found[MEMORY].values()
    before, after, future = memory[:36], memory[36:73], memory[73:]
    assert before != sorted(before)
    assert min(after[-9:]) > min(before) + 0.15 * signals()[MEMORY].limit
    assert all(map(math.isnan, future))
    address = f"{live.server.url}/api/v1/query"
    now = httpx.get(address, params={"query": signals()[MEMORY].query}, trust_env=False).json()
    assert float(now["data"]["result"][0]["value"][1]) == after[-1]
    assert httpx.get(address, params={"query": "vector(1)"}, trust_env=False).status_code == 400


def test_the_four_topics_reach_a_real_broker(live, tmp_path):
    heard, subscribed = {}, []

    def hear(listener, data, message):
        heard.setdefault(message.topic.split("/")[-1 if "logpush" in message.topic else 1], message)

    with Mosquitto(tmp_path) as broker, Publisher("127.0.0.1", broker.port) as publisher:
        listener = Client(CallbackAPIVersion.VERSION2)
        listener.on_message, listener.on_subscribe = hear, lambda *details: subscribed.append(True)
        listener.connect("127.0.0.1", broker.port)
        listener.subscribe("#", qos=1)
        listener.loop_start()
        wait_until(lambda: subscribed, "the subscription")
        live.publish_to(publisher)
        template_id = live.inject("new_template").culprit["template_id"]
        package_id = live.inject("good_rollout").culprit["package_id"]
        serial = tables.Terminal.objects.filter(status="online").first().serial_number
        live.act("start_remote_log_session", {"serial_number": serial})
        live.run(minutes=30)
        wait_until(lambda: len(heard) == 4, "all four topics")
        listener.disconnect()
        listener.loop_stop()
    assert {message.qos for message in heard.values()} == {1}
    ack = json.loads(heard["ack"].payload)
    push = tables.Push.objects.filter(serial_number=heard["ack"].topic.split("/")[2], template_id=template_id).first()
    assert (ack["version"], ack["ts"]) == (push.version, push.answered_at.isoformat())
    assert json.loads(heard["file_download"].payload)["package_id"] == package_id
    assert set(json.loads(heard["status"].payload)["versions"]) == {"parameter", "emv_config", "application"}
    assert heard["logpush"].topic.endswith(f"/{serial}/logpush")
