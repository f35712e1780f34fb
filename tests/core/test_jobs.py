from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_q.models import OrmQ
from django_q.signing import SignedPackage

from apps.core import jobs, queues
from apps.core.models import Job, Pulse
from apps.core.orm_broker import Broker
from apps.core.queues import Queue
from tests.support.reports import work_off_queue
from tests.support.servers import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def chore(monkeypatch):
    chore = SimpleNamespace(runs=[], given_up=[], body=lambda lease: None)

    def run(subject_id, lease):
        chore.runs.append(subject_id)
        chore.body(lease)

    chore.kind = jobs.JobKind("chore", run, lambda subject_id, reason: chore.given_up.append(reason))
    monkeypatch.setitem(jobs.all_job_kinds(), "chore", chore.kind)
    return chore


def let_pass(leases):
    past = timezone.now() - leases * jobs.lease_length()
    Job.objects.update(due_at=past, waiting_since=past)
    Pulse.objects.update(at=past)


def test_a_job_delivered_to_many_runs_once(chore):
    chore.kind.enqueue(7)

    def work(job_id):
        jobs.work(job_id)
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, [Job.objects.get().pk] * 6))
    assert (chore.runs, Job.objects.count()) == ([7], 0)


def test_a_job_and_its_message_roll_back_together(chore):
    with transaction.atomic():
        chore.kind.enqueue(7)
        transaction.set_rollback(True)
    assert (Job.objects.count(), OrmQ.objects.count()) == (0, 0)


def test_a_worker_that_stalls_past_its_lease_writes_no_more(chore):
    written = []

    def stall_once(lease):
        if (attempt := lease.row.get().attempts) == 1:
            let_pass(1)
            jobs.recover()
        with lease.fenced():
            written.append(attempt)

    chore.body = stall_once
    chore.kind.enqueue(7)
    work_off_queue()
    assert (chore.runs, written, chore.given_up) == ([7, 7], [2], [])


def test_a_heartbeat_renews_the_lease(chore, settings):
    settings.JOB_LEASE_SECONDS = 0.2

    def outlast(lease):
        first = Job.objects.get().due_at
        wait_until(Job.objects.filter(due_at__gt=first + jobs.lease_length()).exists, "a renewal", 20)

    chore.body = outlast
    chore.kind.run_here(7)
    assert (chore.given_up, queues.workers_last_alive(Queue.DEFAULT)) == ([], None)


def test_a_job_that_keeps_timing_out_is_given_up(chore):
    chore.body = lambda lease: exit_as_django_q_does()
    chore.kind.enqueue(7)
    for _ in range(3):
        with pytest.raises(SystemExit):
            work_off_queue()
    assert chore.given_up == ["Its process stopped before it finished, after 3 attempts."]
    assert (Job.objects.count(), OrmQ.objects.count()) == (0, 0)


def exit_as_django_q_does():
    from django_q.exceptions import TimeoutException

    raise TimeoutException


def test_a_job_waits_behind_busy_workers_and_survives_a_lost_message(chore):
    chore.kind.enqueue(7)
    OrmQ.objects.all().delete()
    let_pass(50)
    queues.note_workers_alive(Queue.DEFAULT)
    jobs.recover()
    work_off_queue()
    assert (chore.runs, chore.given_up) == ([7], [])


def test_a_job_outlasts_an_outage_in_which_nobody_could_look(chore):
    queues.note_workers_alive(Queue.DEFAULT)
    chore.kind.enqueue(7)
    let_pass(50)
    jobs.recover()
    work_off_queue()
    assert (chore.runs, chore.given_up) == ([7], [])


def test_a_job_is_given_up_when_no_worker_shows_itself(chore):
    chore.kind.enqueue(7)
    let_pass(2)
    jobs.recover()
    let_pass(5)
    jobs.recover()
    work_off_queue()
    assert chore.runs == []
    assert chore.given_up[0].startswith("No worker is running.")


def test_a_message_names_the_function_that_stored_messages_do(chore):
    chore.kind.enqueue(7)
    assert OrmQ.objects.get().task["func"] == "apps.core.jobs.work"


def test_what_goes_first_passes_a_backlog_without_starving_it(chore, monkeypatch):
    kind = replace(chore.kind, goes_first=lambda subject_id: subject_id > 10)
    monkeypatch.setitem(jobs.all_job_kinds(), "chore", kind)
    for subject_id in (1, 2, 3, 11, 12, 13, 14):
        kind.enqueue(subject_id)
    broker = Broker(Queue.DEFAULT.value)
    while taken := broker.dequeue():
        jobs.work(*SignedPackage.loads(taken[0][1])["args"])
    assert chore.runs == [11, 12, 13, 1, 14, 2, 3]


def test_recovery_updates_a_job_by_its_key_and_not_by_its_time(chore):
    """By the time, MariaDB locks other jobs too, and two recoveries deadlock."""
    chore.kind.enqueue(1)
    let_pass(1)
    with CaptureQueriesContext(connection) as queries:
        jobs.recover()
    updates = [each["sql"] for each in queries if each["sql"].startswith("UPDATE") and "core_job" in each["sql"]]
    assert updates
    assert [sql for sql in updates if "due_at" in sql.partition("WHERE")[2]] == []
    assert Job.objects.get().due_at > timezone.now()
