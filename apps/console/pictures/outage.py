"""How many terminals were down as time went by, with the templates and packages that were sent to them."""

from apps.console.charts import Curve, Marker, Series
from apps.console.pictures import Picture, picture, reading
from apps.core import wording
from apps.domains.fleet.tools import get_cohort_changes, get_outage_curve
from apps.estate.facts.fleet.changes import CohortChange
from apps.investigations.report import Report

MOST_MARKERS = 5


@picture(rank=1)
def outage(report: Report) -> Picture | None:
    if not (curve := reading(report, get_outage_curve)):
        return None

    def is_blamed(change: CohortChange) -> bool:
        return report.culprit.get(f"{change.kind}_id") == change.id

    def marker(change: CohortChange) -> Marker:
        label = f"{change.label()} sent to {wording.count(change.sent_to, 'terminal')}"
        return Marker(change.first_sent, label, "warn" if is_blamed(change) else "quiet")

    window = next(entry.params for entry in report.evidence if entry.id == curve.id)
    sent = reading(report, get_cohort_changes, **window)
    changes = sorted(sent.data.changes if sent else [], key=lambda change: (not is_blamed(change), -change.sent_to))
    down = [(point.at, point.offline) for point in curve.data.points]
    series = Series(f"Down, of {curve.data.terminals:,}; usual closings aside", down, "bad", filled=True)
    drawing = Curve("Terminals offline", [series], [marker(change) for change in changes[:MOST_MARKERS]])
    return Picture(drawing, [found.id for found in (curve, sent) if found])
