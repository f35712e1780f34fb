from datetime import timedelta

from apps.agents.roster.infra.lapsing import lapse_alerts
from apps.agents.roster.infra.restoring import restore_settings
from apps.agents.roster.risk_triage.tidying import withdraw_stale_advice
from apps.core.periodic import Postponed, periodic
from apps.estate.errors import SourceUnavailable


@periodic(every=timedelta(minutes=5))
def put_settings_back() -> None:
    restore_settings()


@periodic(every=timedelta(hours=1))
def end_silent_alerts() -> None:
    lapse_alerts()


@periodic(every=timedelta(minutes=5))
def tidy_advice() -> None:
    try:
        withdraw_stale_advice()
    except SourceUnavailable as failure:
        raise Postponed(str(failure)) from None
