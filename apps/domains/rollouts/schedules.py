from datetime import timedelta

from apps.core.periodic import Postponed, periodic
from apps.domains.rollouts.agent.watches import keep_watches
from apps.estate.errors import SourceUnavailable, explaining_failures


@periodic(every=timedelta(minutes=1), name="agents.watch_rollouts")
def watch_rollouts() -> None:
    try:
        with explaining_failures():
            keep_watches()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
