"""One deployment under load, through one fault after another. Each test leaves it as it found it."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest
from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from apps.agents.audit import head
from apps.agents.models import Action
from apps.core.models import Job
from apps.estate.models import Terminal
from apps.investigations.models import Investigation
from apps.policy.models import Policy
from apps.sensors.models import Listener
from config.bodies import LARGEST_BODY
from tests.deployment.site import PATIENCE, Site
from tests.deployment.traffic import Traffic
from tests.support.servers import program, wait_until

WEB, SENSOR = "daphne", "sense"
DEFAULT, QUESTIONS, ACTIONS = (f"Q_CLUSTER_NAME={name}" for name in ("tillwatch", "investigations", "actions"))


@pytest.fixture(scope="module")
def traffic(tmp_path_factory, django_db_blocker):
    with django_db_blocker.unblock(), ExitStack() as stack:
        site = Site(tmp_path_factory.mktemp("site"), stack)
        call_command("migrate", verbosity=0, skip_checks=True)
        Policy.objects.create(agent="A6")
        traffic = Traffic(site)
        with ThreadPoolExecutor() as pool:
            list(pool.map(stack.enter_context, site.hosts))
        wait_for_sensors()
        site.wait_until_well()
        yield stack.enter_context(traffic)


@pytest.fixture
def site(traffic):
    return traffic.site


def wait(condition, what):
    return wait_until(condition, what, PATIENCE)


def wait_for_sensors():
    """Twice over, since each joins the shared subscription after it has noticed the other."""
    for _ in range(2):
        now = timezone.now()
        last = dict(Listener.objects.filter(connected_until__gt=now).values_list("client_id", "connected_until"))
        newer = Listener.objects.filter(connected_until__gt=max([now, *last.values()]))
        wait(lambda newer=newer: newer.count() == 2, "both sensors")


def wait_for_successor(host, mark, pid):
    wait(lambda: host.child(mark) not in (None, pid), f"a new {mark}")


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


def assert_no_question_failed():
    assert not [each.body["error"] for each in Investigation.objects.filter(status="failed")]


def test_every_kind_of_process_is_killed_and_one_cluster_jams_beside_a_healthy_one(site, traffic):
    east, west = site.hosts
    traffic.settle()
    jammed = west.child(DEFAULT)
    os.killpg(jammed, signal.SIGSTOP)
    with site.to_gateway.slow():  # so that a worker dies with its call made, and unanswered
        running = wait(Job.objects.filter(kind="action", subject_id__in=in_doubt()).exclude(holder="").first, "a call")
        killed = {(east, mark): east.child(mark) for mark in (WEB, SENSOR, QUESTIONS)}
        killed |= {(host, ACTIONS): host.child(ACTIONS) for host in site.hosts}
        for pid in killed.values():
            os.killpg(pid, signal.SIGKILL)
    for (host, mark), pid in (killed | {(west, DEFAULT): jammed}).items():
        wait_for_successor(host, mark, pid)
    traffic.settle()
    site.wait_until_well()
    assert Action.objects.get(pk=running.subject_id).calls[0]["attempts"] > 1
    assert_no_question_failed()


def in_doubt():
    return Action.objects.filter(state="executing").values("pk")


def test_a_storm_on_a_jammed_queue_starves_neither_questions_nor_approvals(site, traffic):
    def jam():
        """Again and again, since `serve` replaces them."""
        for pid in filter(None, (host.child(DEFAULT) for host in site.hosts)):
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGSTOP)
                jammed.add(pid)

    def has_done_more():
        jam()
        return all(done.count() >= count + 2 for done, count in counts)

    def health_tells():
        jam()
        told = {"workers.tillwatch": "down", "workers.investigations": "ok", "code": 200}
        return told.items() <= site.hosts[0].health().items()

    jammed = set()
    jam()
    traffic.post_alerts(site.hosts[0], [f"storm-{number}" for number in range(200)])
    finished = Investigation.objects.filter(status="complete"), Action.objects.filter(state="succeeded")
    counts = [(done, done.count()) for done in finished]
    wait(has_done_more, "questions and actions to go on")
    wait(health_tells, "health to name the jammed queue")
    for pid in jammed:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGCONT)
    site.wait_until_well()


def test_the_database_is_killed(site, traffic):
    site.database.run("SET GLOBAL innodb_flush_log_at_trx_commit = 1", "FLUSH ENGINE LOGS")
    with site.live.lock:  # the simulated TMS would not outlive its database
        site.database.process.kill()
        with stopped(site.database):
            for host in site.hosts:
                host.wait_for_health({"database": "down", "code": 503})
        connections.close_all()
        site.live._writer.connection_of(Terminal).close()
    traffic.settle()
    site.wait_until_well()
    assert_no_question_failed()


def test_redis_and_the_broker_restart(site, traffic):
    with stopped(site.redis):
        # Mosquitto forgets shared subscriptions when it restarts, so what is published before they are back is lost.
        with traffic.publishing:
            with stopped(site.broker):
                site.hosts[0].wait_for_health({"redis": "down", "broker": "down", "status": "degraded"})
            wait_for_sensors()
        traffic.settle()
    site.wait_until_well()
    assert_no_question_failed()


def test_a_model_is_slow_and_then_absent(site, traffic):
    policy = Policy.objects.filter(agent="A6")
    policy.update(provider="ollama", model="a-model", consult="always")
    try:
        with site.to_model.slow():
            wait(lambda: site.model.shown or site.model.requests, "a call of the model")
            traffic.settle("actions", "alerts")
            with site.to_model.absent():
                told = Investigation.objects.filter(status="complete", body__limitations__icontains="ollama")
                wait(told.exists, "a report that does without the model")
    finally:
        policy.update(provider="builtin", model="", consult="unsettled")
    traffic.settle()
    assert_no_question_failed()


def test_the_gateway_is_slow_and_then_absent(site, traffic):
    with site.to_gateway.slow():
        effects = len(site.live.gateway.effects)
        wait(lambda: in_doubt().exists() or len(site.live.gateway.effects) > effects, "a call")
        traffic.settle("questions")
        with site.to_gateway.absent():
            wait(Action.objects.filter(explanation__contains="could not be reached").exists, "a call to fail")
    traffic.settle()


def test_the_estate_is_slow_and_then_absent(site, traffic):
    for trouble in (site.to_estate.slow, site.to_estate.absent):
        with trouble():
            site.hosts[0].wait_for_health({"estate.tms": "down", "database": "ok", "code": 200})
            traffic.settle("alerts")
    traffic.settle()
    for host in site.hosts:
        host.wait_for_health({"estate.tms": "ok", "estate.mms": "ok", "workers.tillwatch": "ok"})


@pytest.mark.parametrize("name", ["SECRET_KEY", "AUDIT_KEY"])
def test_a_host_with_another_key_will_not_start(site, name):
    run = site.hosts[0].manage("serve", "--port=0", **{name: ""})
    assert (run.returncode, f"This host's {name} is not the one" in run.stderr) == (1, True)


def test_a_body_past_the_limit_is_refused_before_it_is_read(site):
    def answer_to(header, body=b""):
        with socket.create_connection(("127.0.0.1", site.hosts[0].port), timeout=30) as client:
            client.sendall(b"POST /login HTTP/1.1\r\nHost: localhost\r\n%b\r\n\r\n%b" % (header, body))
            return client.recv(1000)

    assert answer_to(b"Content-Length: %d" % (LARGEST_BODY + 1)).startswith(b"HTTP/1.1 413")
    endless = b"%x\r\n%b" % (2 * LARGEST_BODY, bytes(LARGEST_BODY + 1))
    assert answer_to(b"Transfer-Encoding: chunked", endless).startswith(b"HTTP/1.1 413")
    assert httpx.get(f"{site.hosts[0].url}/healthz", trust_env=False).is_success


def test_a_backup_taken_under_load_restores_with_its_audit_chain(site, traffic):
    traffic.settle("actions")
    earlier, restored = head.current(), site.database.fresh_database("restored")
    login = ["--no-defaults", "--host=127.0.0.1", f"--port={site.database.port}", "--user=root"]
    dump = [program("mariadb-dump", "mariadb-client"), *login, "--single-transaction", "portal"]
    load = [program("mariadb", "mariadb-client"), *login, "restored"]
    subprocess.run(load, input=subprocess.run(dump, capture_output=True, check=True).stdout, check=True)
    run = site.hosts[0].manage("audit", "verify", f"--head={earlier}", DATABASE_URL=restored)
    assert "The chain is intact" in run.stdout, run.stdout + run.stderr


def test_every_process_logged_json(site):
    lines = [line for host in site.hosts for line in host.log.read_text().splitlines()]
    entries = [json.loads(line) for line in lines if not line.startswith(("Tillwatch is at ", "Sensing "))]
    assert all(entry.keys() == {"time", "level", "logger", "process", "message"} for entry in entries)
    assert entries
