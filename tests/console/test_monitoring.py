import threading
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from apps.agents.models import Incident
from apps.console.monitoring import health, metrics
from apps.console.monitoring.probes import Probes
from apps.core import periodic, queues
from apps.core.models import Job, Pulse, Routine
from apps.estate import models as tables
from apps.llm.models import ModelCall
from apps.sensors.refusals import count_refusals
from apps.tools.models import ToolCall
from tests.support.estates import NOW, reading
from tests.support.servers import Server, free_port, program
from tests.support.users import logged_in, with_token

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    for module in (health, metrics):
        monkeypatch.setattr(module, "probes", Probes(patience_seconds=30, fresh_seconds=0))


@pytest.fixture
def well(estate, settings):
    settings.SEPARATE_QUEUES = False
    queues.note_workers_alive(queues.Queue.DEFAULT)
    periodic.routines()
    Routine.objects.update(succeeded_at=NOW)


def amiss(client):
    return {
        name: state for name, state in client.get("/healthz").json()["checks"].items() if state not in ("ok", "off")
    }


def test_all_is_well(well, client):
    response = client.get("/healthz?strict")
    assert (response.status_code, response.json()["status"], amiss(client)) == (200, "ok", {})


def test_a_degraded_portal_stays_in_the_balancer_and_names_each_part(well, client, settings, tmp_path):
    settings.MQTT_URL = "mqtt://user:secret@127.0.0.1"
    queues.note_canary_sent(queues.Queue.DEFAULT)
    Pulse.objects.filter(name="workers:tillwatch").update(at=timezone.now() - 2 * queues.lease_length())
    Routine.objects.filter(name="sweep.drift").update(failure="Postponed")
    Routine.objects.filter(name="tools.prune_tool_calls").update(succeeded_at=NOW - timedelta(days=1))
    with reading({"mms": f"sqlite:///{tmp_path}/gone"}):
        assert amiss(client) == {
            **dict.fromkeys(("workers.tillwatch", "broker", "estate.mms"), "down"),
            **dict.fromkeys(("sweeps", "sweep.drift"), "failing"),
            **dict.fromkeys(("schedules", "tools.prune_tool_calls"), "late"),
        }
        assert [client.get(url).status_code for url in ("/healthz", "/healthz?strict")] == [200, 503]


def test_redis_is_asked(well, client, settings, tmp_path):
    port = free_port()
    settings.REDIS_URL = f"redis://127.0.0.1:{port}"
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with Server(command, port, tmp_path / "log"):
        assert client.get("/healthz").json()["checks"]["redis"] == "ok"
    assert amiss(client) == {"redis": "down"}


def test_a_database_that_hangs_is_a_503_and_is_asked_by_one_thread(well, client, monkeypatch):
    asked, released = [], threading.Event()

    def hang():
        asked.append(1)
        released.wait(60)
        raise OperationalError("host db.internal")

    monkeypatch.setattr(Pulse.objects, "exists", hang)
    health.probes.patience_seconds = 0.2
    responses = [client.get("/healthz") for _ in range(3)]
    released.set()
    assert ([response.status_code for response in responses], asked) == ([503] * 3, [1])
    assert responses[0].json()["checks"].items() >= {"database": "down", "sweeps": "unknown"}.items()


def scraped(client):
    families = text_string_to_metric_families(client.get("/metrics").content.decode())
    samples = (sample for family in families for sample in family.samples)
    return {(sample.name.removeprefix("tillwatch_"), *sample.labels.values()): sample.value for sample in samples}


def test_metrics_count_what_any_process_stored(well, estate, make_user):
    statuses = ("online", "online", "offline")
    estate.add_all(tables.Terminal, [{"serial_number": n, "status": status} for n, status in enumerate(statuses)])
    estate.add(tables.Push, config_type="parameter", status="failed", inserted_at=NOW)
    estate.add(tables.Rollout, id=5, package_id=2, status="running")
    estate.add(tables.DeviceUpgrade, config_id=5, package_id=2)
    estate.add(tables.ReconException, settlement_date=NOW.date(), exception_type="card 4111111111111111", status="open")
    Incident.objects.create(started_at=NOW, agent="A1", severity="high")
    ModelCall.objects.create(agent="A6", input_tokens=70, output_tokens=3)
    ToolCall.objects.create(tool="get_terminal", params={}, scans_fleet=False)
    since = timezone.now() - timedelta(hours=1)
    Job.objects.create(kind="investigation", subject_id=1, most_attempts=1, waiting_since=since, due_at=since)
    Routine.objects.filter(name="sweep.drift").update(succeeded_at=NOW - timedelta(seconds=90))
    count_refusals("mqtt", {"oversized": 4})
    found = scraped(with_token(make_user(role="auditor")))
    expected = {
        ("terminals", "online"): 2,
        ("pushes_last_day", "parameter", "failed"): 1,
        ("rollout_upgrades", "unfinished", "5"): 1,
        ("open_incidents", "A1", "high"): 1,
        ("tokens_last_hour", "A6", "input"): 70,
        ("tool_calls_last_hour", "get_terminal"): 1,
        ("sweep_age_seconds", "drift"): 90,
        ("refused_messages_total", "oversized", "mqtt"): 4,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert [value for key, value in found.items() if key[0] == "open_exceptions"] == [1]
    assert max(value for key, value in found.items() if key[0] == "queue_lag_seconds") >= 3600
    assert all(value for key, value in found.items() if key[0] == "metrics_section_up")
    assert "4111111111111111" not in str(found)


def test_what_cannot_be_read_is_left_out_and_said(estate, make_user):
    estate.drop(tables.Terminal)
    found = scraped(logged_in(make_user()))
    assert (found["metrics_section_up", "terminals"], found["metrics_section_up", "pushes"]) == (0, 1)
    assert not [key for key in found if key[0] == "terminals"]


def test_metrics_are_not_for_strangers_or_merchants(client, make_user):
    assert client.get("/metrics").status_code == 302
    assert with_token(make_user(merchants=["A1"])).get("/metrics").status_code == 403
