"""Run by test_on_mariadb.py, with the portal's tables on a real MariaDB. Each worker is a process of its own."""

import multiprocessing
import os
import signal
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from django.db import connection, connections
from django.db.models import QuerySet
from django.utils import timezone

from apps.agents.actions import executing, settling
from apps.agents.actions.approving import approve
from apps.agents.actions.proposing import ActionRefused, propose
from apps.agents.audit import head
from apps.agents.audit.chain import entries_of
from apps.agents.audit.verifying import verify
from apps.agents.models import Action
from apps.core import jobs
from apps.core.models import Job
from apps.policy.switches import set_switch
from apps.tools.gateway import client
from tests.support.actions import add_terminals, make_decision, make_incident, set_mode, settle

processes = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def _on_mariadb(transactional_db):
    assert connection.vendor == "mysql"
    with jobs.without_workers():
        yield


def at_once(*tasks):
    """Returns their exit codes."""
    barrier = processes.Barrier(len(tasks))
    connections.close_all()
    started = [processes.Process(target=lambda task=task: (barrier.wait(), task())) for task in tasks]
    for process in started:
        process.start()
    for process in started:
        process.join()
    return [process.exitcode for process in started]


def test_a_thousand_concurrent_proposals_never_pass_a_cap(estate, gateway):
    set_mode("A1", "auto")
    serials = add_terminals(estate, 1000)
    decisions = [make_decision(make_incident(serials[n : n + 100], agent="A1")) for n in range(0, 1000, 100)]

    def propose_and_work(first):
        for number in range(first, 1000, 4):
            propose(decisions[number // 100], "start_remote_log_session", {"serial_number": serials[number]})
            if number % 100 < 50:  # so that some race to the cap at once, and others after queueing
                jobs.drain()
        jobs.drain()

    assert at_once(*(lambda first=first: propose_and_work(first) for first in range(4))) == [0] * 4
    touched = Counter(serials.index(request.body["serial_number"]) // 100 for request in gateway.requests)
    assert (touched.total(), max(touched.values())) == (200, 25)
    assert Counter(Action.objects.values_list("state", "tier")) == {
        ("succeeded", "T1"): 200,
        ("awaiting_approval", "T3"): 800,
    }
    assert verify(None).is_intact
    assert head.exported() == head.current()


def test_two_approvals_at_once_execute_once(drift, gateway, sam, make_user):
    actions, sue = [drift.push(number, confidence=0.1) for number in range(8)], make_user("sue", "supervisor")

    def approve_all(user):
        for action in actions:
            with suppress(ActionRefused):
                approve(action, user)
            jobs.drain()

    assert at_once(lambda: approve_all(sam), lambda: approve_all(sue)) == [0, 0]
    settle()  # one that another overtook at the lock stays due, for the next look
    for action in actions:
        assert [entry.event for entry in entries_of(action)][2:] == ["approved", "executing", "succeeded"]
    assert len(gateway.requests) == 8


def test_a_kill_switch_stops_what_is_queued_or_approved(drift, gateway, sam):
    actions = [drift.push(0), approve(drift.push(1, confidence=0.1), sam)]
    set_switch(sam, "kill_all", True)
    assert at_once(jobs.drain, jobs.drain) == [0, 0]
    assert ([settle(action).state for action in actions], gateway.requests) == (["blocked"] * 2, [])


def test_a_worker_killed_at_any_step_repeats_nothing_and_leaves_nothing_stuck(drift, gateway):
    def work_until_killed(owner, name, is_after):
        step = getattr(owner, name)

        def fatal(*arguments, **options):
            if is_after:
                step(*arguments, **options)
            os.kill(os.getpid(), signal.SIGKILL)

        setattr(owner, name, fatal)
        jobs.drain()

    steps = [(executing, "admit"), (executing, "begin"), (head, "export"), (client, "call"), (settling, "record")]
    deaths = [(*step, is_after) for step in steps for is_after in (False, True)] + [(jobs.Lease, "renew", False)]
    for number, death in enumerate([*deaths, (QuerySet, "delete", False)]):
        action = drift.push(number)
        assert at_once(lambda death=death: work_until_killed(*death)) == [-signal.SIGKILL]
        Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))
        jobs.recover()
        assert (settle(action).state, len(gateway.effects)) == ("succeeded", number + 1), death
    assert len(gateway.requests) > len(gateway.effects)
    assert verify(None).is_intact
    with connection.cursor() as cursor:
        cursor.execute("UPDATE agent_audit_entries SET event = UPPER(event) WHERE number = 3")
    assert verify(None).problems == ["Entry 3 was changed or moved, or was made with another key."]
