"""Whether the same thing has happened to the same terminal or culprit before."""

from apps.core import wording
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.models import REF_PREFIX
from apps.investigations.read_tools import culprit_key, find_similar_reports
from apps.investigations.report import UNDETERMINED

NAMED = 3


def mention_precedents(inquiry: Inquiry) -> None:
    report = inquiry.report
    # A payment has no past, and a hop is no culprit that could recur.
    if not (report.ref and report.timeline) or report.cause == UNDETERMINED or report.scope.kind == "txn":
        return
    found = inquiry.read(
        find_similar_reports,
        cause=report.cause,
        happened_before=min(event.at for event in report.timeline),
        numbered_below=report.ref.removeprefix(REF_PREFIX),
        serial_number=None if report.culprit else report.scope.serial_number,
        culprit=culprit_key(report.culprit)[:200] or None,
    )
    if earlier := found.data.reports[:NAMED]:
        occasions = wording.listed(f"on {wording.day(other.happened_at)} ({other.ref})" for other in earlier)
        inquiry.mention(cite(f"This has happened before: {occasions}.", found))
