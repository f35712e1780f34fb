"""An alert whose resolution is lost, or never sent, must not hold its incident open for ever."""

from datetime import timedelta

from apps.agents.incidents import lifecycle, review
from apps.agents.incidents.bulk import update_all
from apps.agents.incidents.locking import one_at_a_time
from apps.agents.models.incidents import Finding, Incident, Severity
from apps.agents.notices import send_notice
from apps.core import clock, wording
from apps.sensors.conditions import Kind

LAPSES_AFTER = timedelta(days=3)
LAPSED = f"No resolution came in {wording.duration(LAPSES_AFTER)}. The alert may still be firing: look at its sender."


def lapse_alerts() -> None:
    """No observation is made up, so a report still says that the alert was never seen to end."""
    now = clock.now()
    stale = Finding.objects.filter(condition=Kind.ALERT, cleared_at=None, raised_at__lte=now - LAPSES_AFTER)
    stale = stale.filter(incident__opened_at__lte=now - LAPSES_AFTER)  # it may have fired long before it was sent
    if not stale.exists():
        return
    with one_at_a_time():
        incident_of = dict(stale.values_list("pk", "incident"))
        update_all(Finding.objects.all(), "pk", incident_of, cleared_at=now, due_at=None)
        for incident in Incident.objects.active().filter(pk__in=set(incident_of.values())).order_by("pk"):
            review.recount(incident)
            if not incident.open_findings().exists():
                lifecycle.resolve(incident, LAPSED)
                if incident.is_at_least(Severity.MEDIUM):
                    send_notice(f"lapsed {incident.ref}", f"{incident.ref} has lapsed: {incident.title}", LAPSED)
