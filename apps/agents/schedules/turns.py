from datetime import timedelta

from apps.agents.jobs.turns import TURN
from apps.agents.models.turns import Turn, TurnState
from apps.agents.turns import queue
from apps.core import clock
from apps.core.periodic import Postponed, periodic
from apps.estate.errors import SourceUnavailable

IDLE_TURNS_KEPT_FOR = timedelta(days=7)


@periodic(every=timedelta(seconds=30))
def end_waits() -> None:
    try:
        queue.bring_forward()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None


@periodic(every=timedelta(seconds=5))
def start_turns() -> None:
    queue.start_due(TURN.enqueue)


@periodic(every=timedelta(days=1))
def prune_turns() -> None:
    Turn.objects.filter(finished_at__lt=clock.now() - IDLE_TURNS_KEPT_FOR).exclude(state=TurnState.DECIDED).delete()
