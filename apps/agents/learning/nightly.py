"""The nightly learning. It works from stored outcomes alone, so a second run changes nothing, and it sets no mode."""

from datetime import time, timedelta

from apps.agents.learning.calibrating import learn_calibration
from apps.agents.learning.demoting import demote_where_failing
from apps.agents.learning.playbooks import learn_playbooks
from apps.agents.learning.trials import Learner, trials_of
from apps.core import clock, manifests
from apps.core.models import Pulse
from apps.core.periodic import Postponed
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.policy import learned
from apps.policy.learned import declare
from apps.policy.models import Agent

NIGHT = time(2)
LAST_RUN = "learning"


def is_on() -> bool:
    return bool(learned.value_of(LEARNING.name))


def learn_tonight() -> None:
    """Once a night, or as soon after as the portal and the estate are both up."""
    now = clock.now()
    due_at = clock.at(clock.today(), NIGHT)
    due_at = due_at if due_at <= now else clock.at(clock.today() - timedelta(days=1), NIGHT)
    if Pulse.objects.filter(name=LAST_RUN, at__range=(due_at, now)).exists() or not is_on():
        return
    try:
        learn()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
    Pulse.objects.update_or_create({"at": now}, name=LAST_RUN)


def learn() -> None:
    """Raises SourceUnavailable, once all that needs no estate is done."""
    trials = []
    for agent in Agent.values:
        own = trials_of(agent)
        demote_where_failing(agent, own)
        learn_calibration(agent, own)
        trials += own
    learn_playbooks(trials)
    with explaining_failures():
        for learner in manifests.declared("learning", Learner):
            learner.learn(trials)


LEARNING = declare(
    "learning_is_on",
    default=1,
    least=0,
    most=1,
    meaning="At 0, nightly learning changes nothing. What it has learned stays.",
)
