from datetime import timedelta

import pytest

from apps.core import clock
from apps.estate import models as tables
from apps.estate.standing import freshness
from tests.support.estates import NOW


@pytest.mark.parametrize(("minutes_late", "has_stopped"), [(15, False), (25, True)])
def test_shops_that_open_late_after_a_quiet_night_are_no_stopped_log(estate, minutes_late, has_stopped):
    openings = [NOW - timedelta(days=days) for days in range(1, 8) for _ in range(freshness.USUAL_ROWS)]
    times = [*openings, NOW - timedelta(hours=2)]
    estate.add_all(tables.StatusLog, [{"serial_number": "A", "status": "online", "logged_at": at} for at in times])
    with clock.stopped_at(NOW + timedelta(minutes=minutes_late)):
        assert bool(freshness._of_stream(tables.StatusLog)) == has_stopped
