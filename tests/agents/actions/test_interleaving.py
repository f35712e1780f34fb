"""Whatever order things happen in, every call that reaches the gateway keeps the rules."""

import shutil
from datetime import timedelta
from itertools import count

from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from apps.agents.actions.approving import ActionRefused, approve
from apps.agents.actions.calls import serials_in
from apps.agents.incidents import lifecycle
from apps.agents.measures.gating import flaw_in
from apps.agents.models import Action, Incident
from apps.policy.models import MaintenanceWindow
from tests.support.estates import NOW, Estate, reading, sqlite_urls
from tests.support.tms import Tms

SIZE = 90
picks = st.integers(0, 50)


class Gate(RuleBasedStateMachine):
    def __init__(self, gateway, folder, sam, olive, totals):
        super().__init__()
        self.gateway, self.sam, self.olive, self.totals = gateway, sam, olive, totals
        self.contexts = [Estate(*sqlite_urls(folder)), transaction.atomic()]
        self.contexts.append(reading(self.contexts[0].urls))
        for context in self.contexts:
            context.__enter__()
        gateway._done.clear()
        self.tms, self.judged = Tms(self.contexts[0], gateway, SIZE), 0
        self.is_blamed, self.window_ends, self.down, self.unattended = False, NOW, set(), set()

    def teardown(self):
        try:
            assert not [flaw for action in Action.objects.exclude(executed_at=None) if (flaw := flaw_in(action))]
        finally:
            transaction.set_rollback(True)
            for context in reversed(self.contexts):
                context.__exit__(None, None, None)

    @initialize(kind=st.sampled_from(["new", "kills", "established"]), first=st.sampled_from([12, 1, 25]))
    def start(self, kind, first):
        tms = self.tms
        if kind == "established":
            tms.took(tms.serials[70:], NOW - timedelta(days=5))
        tms.kills_after = 4 if kind == "kills" else None
        tms.push(tms.serials[:first], tms.incident(tms.serials[:40]))
        tms.push(tms.serials[40:60], tms.incident(tms.serials[40:70]))
        tms.run()

    def incident(self, pick):
        active = list(Incident.objects.active().order_by("pk"))
        return active[pick % len(active)]

    @rule(pick=picks, start=st.sampled_from([0, 10, 20]), size=st.sampled_from([1, 12, 40]), by_person=st.booleans())
    def propose(self, pick, start, size, by_person):
        incident = self.incident(pick)
        if serials := incident.serial_numbers()[start : start + size]:
            self.unless_refused(self.tms.push, serials, self.olive if by_person else incident)
        self.pass_time(3)

    @rule()
    def approve_everything(self):
        for action in Action.objects.awaiting_approval():
            self.unless_refused(approve, action, self.sam)
        self.pass_time(11)

    @rule(pick=picks)
    def split(self, pick):
        incident = self.incident(pick)
        self.unless_refused(lifecycle.split, incident, [each.pk for each in incident.findings.all()][::2], self.olive)
        self.propose(-1, 0, 12, by_person=False)

    @rule(pick=picks)
    def merge(self, pick):
        self.unless_refused(lifecycle.merge, self.incident(pick), self.incident(pick + 1), self.olive)

    @rule()
    def open_a_window(self):
        self.window_ends = self.tms.now + timedelta(minutes=15)
        MaintenanceWindow.objects.create(name="Work", reach="fleet", starts_at=self.tms.now, ends_at=self.window_ends)

    @rule(pick=picks, blames=st.sampled_from([False, False, False, True]))
    def change_the_estate(self, pick, blames):
        dropping = [serial for serial in self.tms.serials[pick : pick + 6] if serial not in self.tms.pushed]
        self.tms.log(dropping, "offline")
        self.down.update(dropping)
        if blames:
            self.is_blamed = bool(self.tms.blame())

    @rule(minutes=st.sampled_from([3, 11]))
    def pass_time(self, minutes):
        self.tms.now += timedelta(minutes=minutes)
        self.tms.live()
        self.tms.run()

    def unless_refused(self, change, *arguments):
        with self.tms.present():
            try:
                change(*arguments)
            except (ActionRefused, lifecycle.ChangeRefused):
                self.totals["refused"] += 1

    @invariant()
    def every_call_keeps_the_rules(self):
        for request in self.gateway.effects[self.judged :]:
            self.judged += 1
            self.totals["calls"] += 1
            action, serials = Action.objects.get(idempotency_key=request.key[:36]), set(serials_in(request.body))
            assert serials <= set(action.serial_numbers) - self.down
            assert not self.is_blamed
            if not action.decided_by:
                self.unattended |= serials
                assert self.tms.now >= self.window_ends
        assert len(self.unattended) <= 25
        assert max(self.tms.pushed.values(), default=1) == 1
        assert not self.tms.kills_after or len(self.tms.pushed) <= 5


def test_the_rules_hold_in_any_order(db, gateway, sam, make_user, empty_estate_folder, tmp_path):
    olive, numbers, totals = make_user(), count(), {"calls": 0, "refused": 0}

    def machine():
        return Gate(gateway, shutil.copytree(empty_estate_folder, tmp_path / str(next(numbers))), sam, olive, totals)

    quick = settings(
        max_examples=5,
        stateful_step_count=9,
        deadline=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=quick)
    assert totals["calls"] >= 8
