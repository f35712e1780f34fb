from datetime import timedelta

from apps.core.periodic import Postponed, periodic
from apps.domains.risk.agent.tidying import withdraw_stale_advice
from apps.estate.errors import SourceUnavailable


@periodic(every=timedelta(minutes=5), name="agents.tidy_advice")
def tidy_advice() -> None:
    try:
        withdraw_stale_advice()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
