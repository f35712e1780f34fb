"""Earlier reports, as evidence for later ones."""

from datetime import date, datetime

from pydantic import Field

from apps.core import wording
from apps.estate.facts.shapes import Arguments, Moment, Result, Row, RowId
from apps.estate.visibility import current_view
from apps.investigations.models import Investigation, Rating
from apps.investigations.report import Confidence, Culprit
from apps.tools.contract import read_tool

REPORTS_SEARCHED = 200


class ReportSearch(Arguments):
    cause: str
    happened_before: Moment
    numbered_below: RowId = Field(description="the number in this report's own ref")
    serial_number: str | None = None
    culprit: str | None = Field(default=None, description="as in `area=North, carrier=Aurora`, keys in order")


class EarlierReport(Row):
    ref: str
    happened_at: datetime
    headline: str


class EarlierReports(Result):
    reports: list[EarlierReport]

    def summary(self) -> str:
        return f"{wording.count(len(self.reports), 'earlier occasion')} found."


def culprit_key(culprit: Culprit) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(culprit.items()))


@read_tool("investigator")
def find_similar_reports(args: ReportSearch) -> EarlierReports:
    """Earlier occasions on which a confident report found this cause for the same culprit or terminal, latest first."""
    rows = Investigation.objects.filter(cause=args.cause, pk__lt=args.numbered_below)
    rows = rows.exclude(ratings__verdict=Rating.Verdict.WRONG).order_by("-pk")
    mids, by_day = current_view().mids, dict[date, EarlierReport]()
    if mids is not None:
        rows = rows.filter(merchant_scope__isnull=False)
    for earlier in rows[:REPORTS_SEARCHED]:
        report = earlier.report_without_ledger()
        if (
            mids in (None, earlier.mids)
            and report.confidence in (Confidence.MEDIUM_HIGH, Confidence.HIGH)
            and report.timeline
            and report.timeline[-1].at < args.happened_before
            and args.serial_number in (None, report.scope.serial_number)
            and args.culprit in (None, culprit_key(report.culprit))
        ):
            began = report.timeline[0].at
            by_day.setdefault(began.date(), EarlierReport(ref=earlier.ref, happened_at=began, headline=report.headline))
    return EarlierReports(reports=[by_day[day] for day in sorted(by_day, reverse=True)])
