"""A real `serve`, with a cluster for each queue."""

import httpx
import pytest

from apps.estate import models as tables
from apps.sensors.models import Observation
from tests.support.processes import MANAGE, environment_of
from tests.support.servers import Server, free_port, wait_until


@pytest.mark.django_db(transaction=True)
def test_every_cluster_runs_its_tasks_and_health_says_so(estate, tmp_path):
    estate.add(tables.Terminal, serial_number="A", status="offline", heart="2020-01-01 00:00:00Z")
    port, environment = free_port(), environment_of(estate, SEPARATE_QUEUES="1", WORKERS="1")
    with Server([*MANAGE, "serve", "--port", port], port, tmp_path / "log", environment) as server:

        def checks_when_well():
            response = httpx.get(f"http://127.0.0.1:{port}/healthz?strict", trust_env=False, timeout=30)
            return response.is_success and response.json()["checks"]

        checks = wait_until(checks_when_well, "every part to be well")
    assert {"workers.tillwatch", "workers.investigations", "workers.actions"} <= checks.keys()
    assert Observation.objects.get().kind == "terminal.offline"
    assert "Traceback" not in server.log.read_text()
