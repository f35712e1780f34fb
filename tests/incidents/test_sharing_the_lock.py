"""Triage shares the portal's database with everyone else who writes."""

from contextlib import ExitStack, contextmanager

from django.db import connections

from apps.agents.incidents import lifecycle, locking
from apps.agents.incidents.finders import finders
from apps.agents.models import Finding
from apps.sensors.conditions import Kind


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
