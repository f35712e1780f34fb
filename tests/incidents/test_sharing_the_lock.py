"""Triage shares the portal's database with everyone else who writes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle, pairwise
from types import SimpleNamespace

import pytest
from django.db import connection, connections

from apps.agents.incidents import lifecycle, locking
from apps.agents.incidents.finders import finders
from apps.agents.incidents.triage import triage
from apps.agents.models import Finding, Incident
from apps.sensors.alerts.intake import take_alerts
from apps.sensors.conditions import Kind
from tests.support.prometheus import alert, body
from tests.support.users import logged_in


def test_triage_reads_no_estate_while_it_holds_the_lock(feed, fleet, monkeypatch):
    held, reads, lock = [], [], locking.one_at_a_time

    @contextmanager
    def watched():
        held.append(True)
        with lock():
            yield
        held.pop()

    def note(execute, *query):
        reads.append(bool(held))
        return execute(*query)

    feed.report(Kind.OFFLINE, fleet.where(area="Hillside"), ago=5)
    feed.report(Kind.OFFLINE, fleet.terminals[:5], ago=180)
    feed.push(Kind.PUSH_FAILED, fleet.terminals[10:40])
    monkeypatch.setattr(locking, "one_at_a_time", watched)
    with ExitStack() as stack:
        for alias in ("tms", "jpos", "mms"):
            stack.enter_context(connections[alias].execute_wrapper(note))
        assert len(feed.after(1, 40)) == 3
    assert set(reads) == {False}


def test_what_a_person_does_while_triage_thinks_stands(feed, fleet, make_user, monkeypatch):
    feed.report(Kind.OFFLINE, fleet.terminals[120:125], ago=15)
    [shop] = feed.after(1)
    finder = finders()[Kind.OFFLINE]
    cases = finder.cases

    def interrupted(due):
        for case in cases(due):
            lifecycle.resolve(shop, "The shop is shut today.", make_user())
            yield case

    monkeypatch.setattr(finder, "cases", interrupted)
    feed.report(Kind.OFFLINE, fleet.terminals[125:240], ago=5)
    [area] = feed.after()
    assert (area.finding_count, Finding.objects.filter(incident=shop).count()) == (115, 5)


def test_a_long_stint_pauses_between_its_steps(transactional_db, monkeypatch):
    pauses, stint = [], locking.Stint()
    monkeypatch.setattr(locking.time, "sleep", lambda seconds: pauses.append(connections["default"].in_atomic_block))
    monkeypatch.setattr(locking, "LONGEST_RUN", 1e-9)
    for _ in range(3):
        with stint.step():
            pass
    assert pauses == ([False, False] if connections["default"].vendor == "sqlite" else [])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has one lock for every writer")
def test_people_who_ask_during_a_storm_of_alerts_are_let_in(transactional_db, feed, make_user, monkeypatch):
    """Time is counted in statements, at 5 ms each. In each pause someone asks, and will not wait for the lock."""
    askers = cycle([logged_in(make_user(f"asker{number}")) for number in range(20)])
    statements, pauses, answers = [], [], []

    def ask():
        try:
            connection.cursor().execute("PRAGMA busy_timeout = 0")
            question = {"question": f"Why is SN-{len(answers)} offline?"}
            return next(askers).post("/agents/investigations", question).status_code
        finally:
            connections.close_all()

    def pause(seconds):
        pauses.append(len(statements))
        with ThreadPoolExecutor(1) as elsewhere:
            answers.append(elsewhere.submit(ask).result())

    take_alerts(body(*(alert(f"Storm{number % 50}", labels={"instance": str(number)}) for number in range(5000))))
    monkeypatch.setattr(locking, "time", SimpleNamespace(monotonic=lambda: len(statements) * 0.005, sleep=pause))
    with connection.execute_wrapper(lambda execute, *query: statements.append(1) or execute(*query)):
        triage()
    assert (Incident.objects.count(), Finding.objects.count()) == (50, 5000)
    assert len(answers) >= 20
    assert set(answers) == {302}
    assert max(later - earlier for earlier, later in pairwise([0, *pauses, len(statements)])) < 100
