from datetime import timedelta

from apps.agents.models import Finding
from apps.agents.schedules import prune_incident_details
from apps.core import clock
from tests.support.incidents import FindingFactory, IncidentFactory


def test_only_the_findings_of_incidents_resolved_long_ago_are_pruned(db):
    long_ago = clock.now() - timedelta(days=400)
    FindingFactory(incident=IncidentFactory(resolved_at=long_ago), cleared_at=long_ago)
    kept = [
        FindingFactory(incident=IncidentFactory(), cleared_at=long_ago),
        FindingFactory(incident=IncidentFactory(resolved_at=clock.now()), cleared_at=long_ago),
    ]
    prune_incident_details()
    assert list(Finding.objects.order_by("pk")) == kept
