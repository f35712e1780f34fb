"""A real Prometheus scrapes a system that is down, and a real Alertmanager tells the portal."""

import json
import sys
from datetime import timedelta

import httpx
import pytest
from django.utils import timezone

from apps.accounts.tokens import issue_token
from apps.core import clock
from apps.domains.infra.tools import get_infra_health
from apps.sensors.alerts.payloads import digest, fingerprint_of
from apps.sensors.models import Observation
from tests.support.inquiries import call, investigate
from tests.support.processes import environment_of
from tests.support.servers import Server, free_port, program, wait_until

SIGNALS = """
tms_memory.query = 'sum by ('
tms_run_queue.query = 'vector(0) / 0'
reversal_backlog.query = 'vector(7)'
"""


def written(path, config):
    path.write_text(json.dumps(config))  # JSON is YAML
    return path


def alertmanager(folder, portal_port, token):
    webhook = {
        "url": f"http://127.0.0.1:{portal_port}/api/v1/webhooks/alertmanager",
        "send_resolved": True,
        "http_config": {"authorization": {"credentials": token}},
    }
    config = {
        "route": {"receiver": "tillwatch", "group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"},
        "receivers": [{"name": "tillwatch", "webhook_configs": [webhook]}],
    }
    port = free_port()
    command = [
        program("prometheus-alertmanager", "prometheus-alertmanager"),
        f"--config.file={written(folder / 'alertmanager.yml', config)}",
        f"--storage.path={folder}/alerts",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    return Server(command, port, folder / "alertmanager.log")


def prometheus(folder, alertmanager_port, target_port):
    rule = {"alert": "TargetDown", "expr": 'up{job="tms"} == 0', "labels": {"severity": "critical", "site": "Zürich"}}
    config = {
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [str(written(folder / "rules.yml", {"groups": [{"name": "tms", "rules": [rule]}]}))],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [f"127.0.0.1:{alertmanager_port}"]}]}]},
        "scrape_configs": [{"job_name": "tms", "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}],
    }
    port = free_port()
    command = [
        program("prometheus", "prometheus"),
        f"--config.file={written(folder / 'prometheus.yml', config)}",
        f"--storage.tsdb.path={folder}/metrics",
        f"--web.listen-address=127.0.0.1:{port}",
        "--rules.alert.resend-delay=1s",
    ]
    return Server(command, port, folder / "prometheus.log")


@pytest.mark.usefixtures("transactional_db")
def test_an_outage_is_stored_explained_and_resolved(estate, make_user, settings, tmp_path):
    port, target_port = free_port(), free_port()
    no_estate = {f"{alias}_DATABASE_URL": f"sqlite:///{tmp_path}/gone" for alias in ("TMS", "JPOS", "MMS")}
    daphne = [sys.executable, "-u", "-m", "daphne", "--port", port, "config.asgi:application"]  # its log is read
    portal = Server(daphne, port, tmp_path / "portal.log", environment_of(estate, **no_estate))
    alerts = alertmanager(tmp_path, port, issue_token(make_user("alertmanager", "integration")))
    (tmp_path / "metrics.d").mkdir()
    (tmp_path / "metrics.d/metrics").write_text("")
    serve = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path / "metrics.d", target_port]

    with alerts, prometheus(tmp_path, alerts.port, target_port) as metrics, portal:
        settings.PROMETHEUS_URL = f"http://127.0.0.1:{metrics.port}"
        firing = wait_until(Observation.objects.first, "the alert")
        [theirs] = httpx.get(f"http://127.0.0.1:{alerts.port}/api/v2/alerts").json()
        assert fingerprint_of(firing.data["labels"]) == theirs["fingerprint"]
        assert (firing.subject_ref, firing.data["severity"]) == (digest(theirs["fingerprint"]), "critical")

        now = timezone.now()
        with clock.stopped_at(now):
            assert not any("refused" in signal.unread for signal in call(get_infra_health).signals)
            settings.PROMETHEUS_SIGNALS_FILE = tmp_path / "signals.toml"
            settings.PROMETHEUS_SIGNALS_FILE.write_text(SIGNALS)
            unread = {signal.name: signal.unread for signal in call(get_infra_health).signals}
            report = investigate("why did this alert fire?", kind="infra", start=now - timedelta(hours=1), end=now)
        assert "parse error" in unread["tms_memory"]
        assert "no samples" in unread["tms_run_queue"]
        assert not unread["reversal_backlog"]
        assert (report.cause, report.culprit["instance"]) == ("infra.target_down", f"tms 127.0.0.1:{target_port}")

        wait_until(lambda: portal.log.read_text().count('alertmanager" 200') > 1, "a repeat")
        with Server(serve, target_port, tmp_path / "target.log"):
            wait_until(Observation.objects.filter(clears=True).exists, "its resolution")
    assert list(Observation.objects.order_by("id").values_list("qualifier", "clears")) == [
        (firing.qualifier, False),
        (firing.qualifier, True),
    ]
