import pytest

from apps.sensors.conditions import Kind
from tests.incidents.conftest import feed  # noqa: F401


@pytest.mark.parametrize(("share", "every"), [(0.4, 3), (0.25, 12)])
def test_an_outage_that_spreads_over_hours_is_one_incident(feed, fleet, share, every):  # noqa: F811
    falling = fleet.where(share, area="Hillside")
    for terminal in falling:
        feed.report(Kind.OFFLINE, [terminal])
        feed.after(every)
    assert [(incident.segment, incident.size) for incident in feed.after(4)] == [({"area": "Hillside"}, len(falling))]
