"""The outage's course, and what was sent to its terminals meanwhile, for the report's picture."""

from datetime import timedelta

from apps.core import clock
from apps.domains.fleet.causes import aftermath  # noqa: F401  (its marks, made first, set the window)
from apps.domains.fleet.causes.orientation import offline
from apps.domains.fleet.causes.outage import Outage
from apps.domains.fleet.tools import get_cohort_changes, get_outage_curve
from apps.investigations.inquiry import Inquiry

MARGIN = timedelta(hours=1)
FURTHEST = timedelta(hours=12)
READS = 2


@offline.elaborates
def course(inquiry: Inquiry, outage: Outage) -> None:
    if not outage.together or inquiry.calls_left < READS:
        return
    moments = [outage.start, outage.end, *(event.at for event in inquiry.report.timeline)]
    start = max(min(moments), outage.start - FURTHEST) - MARGIN
    end = min(max(moments) + MARGIN, outage.end + FURTHEST, clock.now())
    if start < end and inquiry.read_if_able(get_outage_curve, start=start, end=end, **outage.cohort):
        inquiry.read_if_able(get_cohort_changes, start=start, end=end, **outage.cohort)
