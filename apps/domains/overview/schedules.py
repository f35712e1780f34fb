from datetime import timedelta

from apps.agents.models.notices import Notice
from apps.agents.notices import send_notice
from apps.agents.notices.routes import audience_of
from apps.core import clock, wording
from apps.core.periodic import periodic
from apps.domains.overview.shifts import handovers
from apps.domains.overview.tools import brief_for
from apps.domains.overview.watching import look_at_all

STILL_NEWS = timedelta(hours=1)
PATH = "/agents/brief"


@periodic(every=timedelta(minutes=1), name="agents.send_brief")
def send_brief() -> None:
    """Once, as each shift begins."""
    _, began = handovers()
    if clock.now() - began > STILL_NEWS or not audience_of(None):
        return
    if not Notice.objects.filter(path=PATH, created_at__gte=began).exists():
        title = f"The brief for {wording.moment(began)}"
        send_notice(f"brief {began.isoformat()}", title, brief_for(None).as_text(), path=PATH)


WATCH_QUERIES = periodic(every=timedelta(minutes=5), name="agents.watch_queries")(look_at_all)
