"""When shifts change."""

from datetime import datetime, timedelta

from django.conf import settings

from apps.core import clock


def handovers() -> tuple[datetime, datetime]:
    """When the last shift began, and when this one did."""
    days = [clock.today() - timedelta(days=back) for back in (2, 1, 0)]
    starts = [clock.at(day, time) for day in days for time in settings.SHIFT_STARTS]
    *_, last, this = (start for start in starts if start <= clock.now())
    return last, this
