"""The real portal at work on a live estate, with every agent in auto mode, on a stepped clock."""

import logging
from datetime import timedelta

from django.test import override_settings
from django.utils import timezone

from apps.accounts.roles import Role
from apps.accounts.users import add_user
from apps.agents.learning.nightly import learn_tonight
from apps.agents.measures.tallies import Window
from apps.core import clock, jobs, periodic
from apps.core.models import Routine
from apps.playbooks import service as playbooks
from apps.playbooks.models import Playbook
from apps.policy.models import Agent, Mode, Policy
from apps.simulator.drill.approver import Approver
from apps.simulator.drill.pace import next_step
from apps.simulator.drill.proposals import Examiner
from apps.simulator.drill.terms import Arm, Run
from apps.simulator.live.estate import LiveEstate
from apps.simulator.live.server import EstateServer

log = logging.getLogger(__name__)


def run_portal(run: Run, estate: LiveEstate, window: Window, examiner: Examiner) -> None:
    with clock.stopped_at(window.start):
        approver = _promote(run)
    with (
        EstateServer(estate) as server,
        override_settings(**server.settings),
        jobs.without_workers(),
        examiner.watching(),
    ):
        while estate.now < window.end:
            estate.step(min(window.end, estate.now + next_step(estate), approver.next_answer() or window.end))
            with clock.stopped_at(estate.now):
                approver.approve_what_is_due()
                periodic.run_due()
                _drain()
                approver.notice_requests()


def _promote(run: Run) -> Approver:
    supervisor, _ = add_user("simulated-supervisor", Role.SUPERVISOR)
    for agent in Agent:
        Policy.objects.update_or_create({"mode": Mode.AUTO}, agent=agent)
    for playbook in Playbook.objects.filter(source=Playbook.Source.STARTER):
        playbooks.activate(supervisor, playbook)
    if run.arm is Arm.NO_LEARNING:  # a task that is held is never due
        Routine.objects.create(name=_learning_task(), held_until=timezone.now() + timedelta(days=365))
    return Approver(supervisor, run.seed)


def _learning_task() -> str:
    return next(task.name for task in periodic.all_tasks() if task.run is learn_tonight)


def _drain() -> None:
    """As with real workers, a job that fails is tried again and then given up, and the others go on."""
    while True:
        try:
            jobs.drain()
        except Exception:
            log.exception("A job failed.")
        else:
            return
