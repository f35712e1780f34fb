import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ, Schedule
from django_q.scheduler import scheduler

from apps.core import clock, jobs, periodic, queues
from apps.core.jobs_watch import WorkerWatch
from apps.core.models import Job, Routine
from apps.core.queues import Queue
from tests.support.estates import NOW
from tests.support.servers import wait_until

pytestmark = pytest.mark.django_db(transaction=True)
MINUTE = timedelta(minutes=1)


@pytest.fixture(autouse=True)
def no_other_tasks(monkeypatch):
    tasks, kinds = [], dict(jobs.all_job_kinds())
    monkeypatch.setattr(periodic, "all_tasks", lambda: tasks)
    monkeypatch.setattr(jobs, "all_job_kinds", lambda: kinds)


def declare(name, body=lambda: None, **options):
    periodic.all_tasks().append(periodic.periodic(5 * MINUTE, name=name, **options)(body))


def chore(*arguments, **options):
    return jobs.all_job_kinds().setdefault("chore", jobs.JobKind("chore", *arguments, **options))


def run_at(minutes):
    with clock.stopped_at(NOW + minutes * MINUTE):
        return periodic.run_due()


def test_a_task_is_due_by_the_business_clock_even_when_that_is_set_back():
    declare("a")
    assert [bool(run_at(minutes)) for minutes in (0, 4, 5, 600, 601, -60)] == [True, False, True, True, False, True]


def test_one_failure_stops_no_other_task_and_is_kept_until_it_mends():
    divisors = [1, 0, 0]
    declare("a", lambda: 1 / divisors.pop())
    declare("b")
    assert run_at(0) == ["a", "b"]
    assert dict(Routine.objects.values_list("name", "failure")) == {"a": "ZeroDivisionError", "b": ""}
    with clock.stopped_at(NOW + 5 * MINUTE), pytest.raises(ZeroDivisionError):
        periodic.run_due(strict=True)
    run_at(10)
    assert not Routine.objects.exclude(failure="").exists()


def test_a_task_that_outlasts_its_lease_is_never_run_twice_at_once(settings):
    settings.JOB_LEASE_SECONDS = 2
    runs, may_end = [], threading.Event()
    declare("a", lambda: runs.append(1) or may_end.wait(30))

    def tick(_):
        periodic.tick(Queue.DEFAULT)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        pool.map(tick, range(4))
        first = wait_until(Routine.objects.exclude(held_until=None).first, "the claim").held_until
        wait_until(Routine.objects.filter(held_until__gt=first).exists, "a renewal")
        assert run_at(0) == []
        may_end.set()
    assert runs == [1]


def test_a_task_whose_process_died_runs_again_when_its_lease_ends():
    declare("a")
    run_at(0)
    Routine.objects.update(held_until=timezone.now() - MINUTE)
    assert run_at(0) == ["a"]


@pytest.mark.parametrize(("separate", "cluster"), [(True, "actions"), (False, "tillwatch")])
def test_work_goes_to_its_own_cluster_only_where_there_is_one(settings, separate, cluster):
    settings.SEPARATE_QUEUES, runs = separate, []
    declare("a", lambda: runs.append(1), queue=Queue.ACTIONS)
    chore(print, print, queue=Queue.ACTIONS).enqueue(1)
    assert OrmQ.objects.get().key == cluster
    periodic.tick("tillwatch")
    assert runs == [1] * (not separate)


def test_django_q_ticks_by_itself():
    periodic.install_ticks()
    periodic.install_ticks()
    scheduler()
    task = OrmQ.objects.get().task
    assert (task["func"], task["args"], task["save"]) == ("apps.core.periodic.tick", ("tillwatch",), False)
    assert Schedule.objects.count() == len(Queue)


def test_the_watcher_sends_one_tick_until_it_is_answered(settings):
    settings.SEPARATE_QUEUES = False
    declare("a")
    watch = WorkerWatch()
    settings.SERVE_ID = watch.serve_id
    queues.note_workers_alive(Queue.DEFAULT)
    for _ in range(3):
        watch._next_look = 0
        watch.look()
    assert OrmQ.objects.count() == 1


def test_drain_runs_jobs_and_those_that_they_add_with_no_message():
    runs = []
    kind = chore(lambda number, lease: runs.append(number) or (number and kind.enqueue(0)), print)
    with jobs.without_workers():
        kind.enqueue(1)
        assert jobs.drain() == 2
    assert (runs, Job.objects.count(), OrmQ.objects.count()) == ([1, 0], 0, 0)
