"""An alert whose resolution is lost, or never sent, must not hold its incident open for ever."""

from django.db.models import Exists, OuterRef

from apps.agents.incidents import lifecycle, review
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.incidents.timeline import save
from apps.agents.models.incidents import Finding, Incident, Severity
from apps.agents.notices import send_notice
from apps.core import clock, wording
from apps.estate.identity import vouched_beforehand
from apps.sensors.alerts.states import LAPSES_AFTER
from apps.sensors.conditions import Kind
from apps.sensors.models import Observation

LAPSED = (
    f"Its sender has said nothing of it for {wording.duration(LAPSES_AFTER)}, so it has ended unseen or is silenced. "
    "If it is sent again, it opens a new incident."
)


def lapse_alerts() -> None:
    """Each repeat puts this off. No observation is made up, so a report says that the alert was never seen to end."""
    now = clock.now()
    heard = Observation.objects.filter(subject_ref=OuterRef("subject_ref"), received_at__gt=now - LAPSES_AFTER)
    stale = Finding.objects.filter(~Exists(heard), condition=Kind.ALERT, cleared_at=None)
    if not stale.exists():
        return
    titles = list(Incident.objects.active().filter(pk__in=stale.values("incident")).values_list("title", flat=True))
    with vouched_beforehand(titles), one_at_a_time():
        incident_of = dict(stale.values_list("pk", "incident"))
        update_all(Finding.objects.all(), "pk", incident_of, cleared_at=now, due_at=None)
        for incident in Incident.objects.active().filter(pk__in=set(incident_of.values())).order_by("pk"):
            review.recount(incident)
            if incident.open_findings().exists():
                save(incident, review_at=now)
            else:
                lifecycle.resolve(incident, LAPSED)
                if incident.is_at_least(Severity.MEDIUM):
                    title = f"{incident.ref} has lapsed: {incident.title}"
                    send_notice(f"lapsed {incident.ref}", title, LAPSED, path=incident.path, incident=incident)
