"""What the reader of an outage report needs next: who was hit, whether they are back, and what it cost."""

from datetime import timedelta

from apps.core import clock, wording
from apps.domains.fleet.causes.orientation import offline
from apps.domains.fleet.causes.outage import Outage
from apps.domains.fleet.tools import get_cohort_changes, get_outage_curve, get_outage_impact, segment_outage
from apps.domains.shared.stakes import at_stake
from apps.domains.shared.suggestions import suggest
from apps.estate.facts.money.currency import priced
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.report import UNDETERMINED, Affected
from apps.investigations.subjects import mention_standing
from apps.tools.lookups import search_logs

LAST_WORDS = MARGIN = timedelta(hours=1)
FURTHEST = timedelta(hours=12)
CURVE_READS = 2


@offline.elaborates
def impact(inquiry: Inquiry, outage: Outage) -> None:
    found = inquiry.read(get_outage_impact, **outage.arguments)
    report, hit = inquiry.report, found.data
    if not hit.dropped:
        return
    if outage.together:
        report.affected = Affected(count=hit.dropped, evidence_id=found.id, field="terminals")
    if hit.still_offline:
        still = f"{hit.still_offline:,} of {hit.dropped:,} are" if outage.together else "It is"
        report.recovery = cite(f"{still} still offline.", found)
    elif hit.last_back_at:
        back = f"All {hit.dropped:,} were back by" if outage.together else "It was back at"
        length = wording.duration(timedelta(minutes=hit.median_minutes))
        typical = "typically after" if outage.together else "after"
        report.recovery = cite(f"{back} {wording.moment(hit.last_back_at)}, {typical} {length}.", found)
        inquiry.mark(hit.last_back_at, cite("The last terminal is back" if outage.together else "It is back", found))
    if hit.usual_takings:
        takes = "these terminals take" if outage.together else "this terminal takes"
        claim = cite(f"On other days, {takes} about {priced(hit.usual_takings)} in those hours.", found)
        report.money_at_stake = at_stake(hit.usual_takings, claim)


@offline.elaborates
def company(inquiry: Inquiry, outage: Outage) -> None:
    """Answers "is it only this terminal?", which a cause of its own leaves open."""
    if outage.together or outage.shared_cause:
        return
    spread = inquiry.read(segment_outage, **outage.spread_arguments)
    if not any(segment.cohort_dropped for segment in spread.data.segments):
        fleet = f"{spread.data.dropped:,} of the fleet's {spread.data.online_before:,} dropped around that time"
        inquiry.report.finding.append(cite(f"It dropped on its own: {fleet}, in no pattern that includes it.", spread))


@offline.elaborates
def next_steps_when_unexplained(inquiry: Inquiry, outage: Outage) -> None:
    if inquiry.report.cause != UNDETERMINED:
        return
    inquiry.report.suggested_actions.append(
        suggest(
            "Start a remote log session, to catch it if it happens again.",
            "T1",
            "start_remote_log_session",
            serial_number=outage.cohort.get("serial_number"),
        )
    )
    if outage.terminal:
        drop = outage.drop_times[0]
        logs = inquiry.read(search_logs, start=drop - LAST_WORDS, end=drop + timedelta(minutes=1), **outage.cohort)
        if logs.data.lines:
            line = logs.data.lines[0]
            inquiry.mention(
                cite(f"Its last log line, at {wording.hour(line.logged_at)}: “{(line.message or '')[:160]}”", logs)
            )


@offline.elaborates
def merchant(inquiry: Inquiry, outage: Outage) -> None:
    if mid := inquiry.report.culprit.get("merchant_id"):
        mention_standing(inquiry, str(mid))


@offline.elaborates
def course(inquiry: Inquiry, outage: Outage) -> None:
    """For the report's picture. It comes last, as the marks made before it set the window."""
    if not outage.together or inquiry.calls_left < CURVE_READS:
        return
    moments = [outage.start, outage.end, *(event.at for event in inquiry.report.timeline)]
    start = max(min(moments), outage.start - FURTHEST) - MARGIN
    end = min(max(moments) + MARGIN, outage.end + FURTHEST, clock.now())
    if start < end and inquiry.read_if_able(get_outage_curve, start=start, end=end, **outage.cohort):
        inquiry.read_if_able(get_cohort_changes, start=start, end=end, **outage.cohort)
