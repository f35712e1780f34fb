from datetime import timedelta

from apps.core.periodic import periodic
from apps.domains.infra.agent.lapsing import lapse_alerts
from apps.domains.infra.agent.restoring import restore_settings


@periodic(every=timedelta(minutes=5), name="agents.put_settings_back")
def put_settings_back() -> None:
    restore_settings()


@periodic(every=timedelta(hours=1), name="agents.end_silent_alerts")
def end_silent_alerts() -> None:
    lapse_alerts()
