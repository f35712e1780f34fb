"""Was there an outage at all, and exactly when?"""

from datetime import datetime, timedelta

from apps.core import clock, wording
from apps.domains.fleet.causes.outage import Outage
from apps.domains.fleet.tools import get_heartbeat_gaps
from apps.estate.facts import records
from apps.estate.facts.fleet.silences import DAILY_DROPS_TO_FLAP, LONGEST_FLAP_MINUTES
from apps.estate.facts.fleet.status import Burst, Gap, HeartbeatGaps
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import cohort_asked_about, read_terminal
from apps.investigations.topics import Answer, NothingUnusual, Topic
from apps.tools.lookups import get_terminal_status_history

RECENTLY = timedelta(hours=24)
LATELY = timedelta(days=7)
CARRIED_OVER = timedelta(hours=12)
AROUND_A_BURST = timedelta(minutes=5)
AROUND_A_FEW = timedelta(minutes=20)
FEW = 20  # so few drops may be only the edge of something wider

Gaps = Evidence[HeartbeatGaps]


def orient(inquiry: Inquiry) -> Outage | Answer:
    cohort, subject = cohort_asked_about(inquiry)
    if serial_number := cohort.get("serial_number"):
        return _orient_on_terminal(inquiry, serial_number)
    time_was_given = inquiry.scope.start is not None
    start, end = inquiry.window(RECENTLY)
    gaps = inquiry.read(get_heartbeat_gaps, start=start, end=end, **cohort)
    if not gaps.data.terminals:
        raise NeedsInput(f"No terminal is known to belong to {subject}. Could you name a terminal or an area?")
    if bursts := _still_felt(gaps, start):
        return _outage_of_many(inquiry, gaps, bursts, cohort, subject, time_was_given)
    if "mid" in cohort and (lone := _lone_drops(inquiry, gaps, subject)):
        return lone

    earlier = inquiry.read(
        get_heartbeat_gaps, start=start - (CARRIED_OVER if time_was_given else LATELY), end=start, **cohort
    )
    if bursts := _still_felt(earlier, start) if time_was_given else earlier.data.bursts:
        inquiry.scope.assumptions.append("No outage began in that time, so this explains one that began before it.")
        return _outage_of_many(inquiry, earlier, bursts, cohort, subject, time_was_given)
    return _no_outage(gaps, subject, wording.period(start, end))


def _still_felt(gaps: Gaps, since: datetime) -> list[Burst]:
    return [
        burst
        for burst in gaps.data.bursts
        if not burst.half_back_at or max(burst.last_drop, burst.half_back_at) >= since
    ]


def _no_outage(gaps: Gaps, subject: str, period: str) -> NothingUnusual:
    found = gaps.data
    dropped = f"{found.dropped:,} of the {wording.count(found.terminals, 'terminal')} of {subject} went offline"
    usual = f"against about {found.usual:g} in the same hours on other days"
    claims = [cite(f"Closing hours aside, {dropped} {period}, {usual}, and never in a burst.", gaps)]
    headline = f"Nothing unusual: {subject} had no outage {period}."
    if found.habitual:
        closing = f"{wording.count(found.habitual, 'terminal')} went offline at the same time of day as on other days"
        claims.insert(found.habitual < found.dropped, cite(f"{closing}, as shops do when they close.", gaps))
    if found.habitual > found.terminals / 2:
        headline = f"Nothing unusual: the terminals of {subject} go offline at this time on other days too."
    # A slow, steady rise makes no burst, and with no other days to go by, nothing can be called normal.
    doubtful = not found.days_compared or found.dropped > 2 * found.usual + 5
    return NothingUnusual(
        headline=headline, claims=claims, confidence=Confidence.MEDIUM if doubtful else Confidence.HIGH
    )


def _outage_of_many(
    inquiry: Inquiry, gaps: Gaps, bursts: list[Burst], cohort: dict[str, str], subject: str, time_was_given: bool
) -> Outage:
    def told(burst: Burst) -> Claim:
        dropped = f"{burst.terminals:,} of the {wording.count(gaps.data.terminals, 'terminal')} of {subject}"
        when = wording.period(burst.first_drop, max(burst.last_drop, burst.first_drop + timedelta(minutes=1)))
        usual = "fewer than one" if burst.usual < 1 else f"about {burst.usual:g}"
        return cite(f"{dropped} went offline {when}. On another day, {usual} would in that time.", gaps)

    # With no time given, an outage that is still going on is the one meant.
    meant = [burst for burst in bursts if not (time_was_given or burst.half_back_at)] or bursts
    burst = meant[0]
    if focus := inquiry.scope.focus:
        burst = min(bursts, key=lambda burst: max(burst.first_drop - focus, focus - burst.last_drop, AROUND_A_FEW))
    others = [other for other in bursts if other is not burst]
    for other in others:
        inquiry.mention(told(other).model_copy(update={"text": f"A separate outage: {told(other).text}"}))
    inquiry.mark(burst.first_drop, cite(f"The first of {wording.count(burst.terminals, 'terminal')} drops", gaps))
    start, end = burst.first_drop - AROUND_A_BURST, burst.last_drop + AROUND_A_BURST
    if burst.terminals < FEW:
        start, end = _widened(inquiry, burst.first_drop, burst.last_drop)
    contested = not focus and any(other.terminals > burst.terminals / 2 for other in meant[1:])
    return Outage(
        claims=[told(burst)],
        confidence=Confidence.MEDIUM_HIGH if contested else Confidence.HIGH,
        together=told(burst),
        cohort=cohort,
        subject=subject,
        mid=cohort.get("mid"),
        start=start,
        end=end,
    )


def _widened(inquiry: Inquiry, first: datetime, last: datetime) -> tuple[datetime, datetime]:
    start, end = first - AROUND_A_FEW, last + AROUND_A_FEW
    for burst in inquiry.read(get_heartbeat_gaps, start=start, end=end).data.bursts:
        if _covers(burst, first) or _covers(burst, last):
            return min(first, burst.first_drop) - AROUND_A_BURST, max(last, burst.last_drop) + AROUND_A_BURST
    return start, end


def _covers(burst: Burst, moment: datetime) -> bool:
    return burst.first_drop - AROUND_A_BURST <= moment <= burst.last_drop + AROUND_A_BURST


def _in_bursts(inquiry: Inquiry, drops: list[Gap], **cohort: str) -> list[Gap]:
    """Those of the drops that came while many others of the cohort dropped. Looks at the latest day of them."""
    end = max(drop.at for drop in drops) + AROUND_A_FEW
    start = min(drop.at for drop in drops if drop.at > end - RECENTLY) - AROUND_A_FEW
    bursts = inquiry.read(get_heartbeat_gaps, start=start, end=end, **cohort).data.bursts
    return [drop for drop in drops if any(_covers(burst, drop.at) for burst in bursts)]


def _lone_drops(inquiry: Inquiry, gaps: Gaps, subject: str) -> Outage | Answer | None:
    """A merchant's drops that make no burst matter if they took out much of it, or belong to a wider outage."""
    drops = [gap for gap in gaps.data.gaps if not gap.habitual]
    if drops and gaps.data.dropped < gaps.data.terminals / 2:
        drops = _in_bursts(inquiry, drops)
    if not drops:
        return None
    serial_number = max(drops, key=lambda drop: drop.minutes).serial_number
    inquiry.admit(f"The terminals of {subject} did not drop together, so this follows terminal {serial_number}.")
    return _orient_on_terminal(inquiry, serial_number)


def _orient_on_terminal(inquiry: Inquiry, serial_number: str) -> Outage | Answer:
    terminal, found = read_terminal(inquiry, serial_number)
    time_was_given = inquiry.scope.start is not None
    start, end = inquiry.window(LATELY)
    gaps = inquiry.read(get_heartbeat_gaps, start=start, end=end, serial_number=serial_number)
    history = inquiry.read(get_terminal_status_history, start=start, end=end, serial_number=serial_number)
    before = history.data.before
    if not _unusual(gaps, end - start) and before and before.status == "offline":
        second = timedelta(seconds=1)
        earlier = inquiry.read(get_heartbeat_gaps, start=before.at, end=before.at + second, serial_number=serial_number)
        gaps = earlier if _unusual(earlier, second) or not gaps.data.gaps else gaps
    if not (drops := _unusual(gaps, end - start)):
        return _terminal_as_usual(
            inquiry, serial_number, gaps, terminal.heart if terminal.status == "offline" else None
        )

    drop = _drop_in_question(inquiry, drops, found.data.mid, time_was_given)
    back = (
        f"came back {wording.duration(timedelta(minutes=drop.minutes))} later" if drop.back_at else "has not come back"
    )
    claims = [cite(f"Terminal {serial_number} went offline at {wording.moment(drop.at)}, and {back}.", gaps)]
    if len(drops) > 1:
        claims.append(
            cite(f"In all it dropped {wording.count(len(drops), 'time')} {wording.period(start, end)}.", gaps)
        )
    inquiry.mark(drop.at, cite("The terminal goes offline", gaps))
    span_start, span_end = _widened(inquiry, drop.at, drop.at)
    return Outage(
        claims=claims,
        cohort={"serial_number": serial_number},
        subject=f"terminal {serial_number}",
        terminal=terminal,
        mid=found.data.mid,
        drop_times=[drop.at, *(other.at for other in drops if other is not drop)],
        start=span_start,
        end=span_end,
    )


def _unusual(gaps: Gaps, window: timedelta) -> list[Gap]:
    # A terminal that flaps every day matches its own other days at any hour, yet is not closing.
    flaps = len(gaps.data.gaps) >= DAILY_DROPS_TO_FLAP * max(1, window / timedelta(days=1))
    return [gap for gap in gaps.data.gaps if not gap.habitual or (flaps and gap.minutes < LONGEST_FLAP_MINUTES)]


def _drop_in_question(inquiry: Inquiry, drops: list[Gap], mid: str | None, time_was_given: bool) -> Gap:
    if focus := inquiry.scope.focus:
        return min(drops, key=lambda drop: abs(drop.at - focus))
    latest = max(drops, key=lambda drop: drop.at)
    if len(drops) == 1 or not (time_was_given or latest.back_at):
        return latest
    if not time_was_given:
        drops = [drop for drop in drops if drop.at > latest.at - RECENTLY]
    shared = _in_bursts(inquiry, drops) or (_in_bursts(inquiry, drops, mid=mid) if mid else [])
    return max(shared or drops, key=lambda drop: drop.minutes)


def _terminal_as_usual(
    inquiry: Inquiry, serial_number: str, gaps: Gaps, silent_since: datetime | None
) -> Outage | Answer:
    start, end = inquiry.window(LATELY)
    if gaps.data.gaps:
        when = wording.moment(gaps.data.gaps[-1].at)
        return NothingUnusual(
            headline=f"Nothing unusual: terminal {serial_number} goes offline at this time on other days too.",
            claims=[cite(f"It went offline at {when}, about the time it does on other days, as at closing.", gaps)],
        )
    terminal, found = read_terminal(inquiry, serial_number)
    if silent_since and silent_since < min(end, clock.now()) - AROUND_A_FEW:
        since = f"Terminal {serial_number} is offline, and was last heard at {wording.moment(silent_since)}."
        inquiry.admit("The status log does not record this drop, so its time is that of the last heartbeat.")
        return Outage(
            claims=[cite(since, found)],
            confidence=Confidence.MEDIUM,
            cohort={"serial_number": serial_number},
            subject=f"terminal {serial_number}",
            terminal=terminal,
            mid=found.data.mid,
            drop_times=[silent_since],
            start=silent_since - AROUND_A_FEW,
            end=silent_since + AROUND_A_FEW,
        )
    period = wording.period(start, end)
    return NothingUnusual(
        headline=f"Nothing unusual: terminal {serial_number} did not go offline {period}.",
        claims=[cite(f"The status log has no drop for terminal {serial_number} {period}.", gaps)],
    )


offline = Topic(
    "offline",
    orient,
    "Outages are seen only as the TMS saw them. Mains power and the carriers' own records are not in the estate.",
    records.OF_STATUSES,
)
