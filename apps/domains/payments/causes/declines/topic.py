"""Whether payments failed more than usual: when, by which channel, and whether it reached beyond the subject."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from apps.analysis.chance import binomial_tail
from apps.core import wording
from apps.domains.payments.causes.declines.sentences import CHANNEL_NAMES, burst_told, subject_name
from apps.domains.payments.tools import get_payment_failure_segments, get_qr_payment_stats, get_response_code_stats
from apps.domains.shared.stakes import at_stake
from apps.estate.facts import records
from apps.estate.facts.money.currency import priced
from apps.estate.facts.payments.attempts import Channel
from apps.estate.facts.payments.failures import Burst, FailureStats
from apps.estate.facts.payments.segments import CERTAIN, DOUBTFUL, FailureSegments
from apps.estate.facts.shapes import LONGEST_WINDOW
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Affected, Confidence
from apps.investigations.subjects import mention_standing
from apps.investigations.topics import Answer, NothingUnusual, Situation, Topic

DEFAULT_WINDOW = timedelta(days=1)
LONGEST_FINE_SEARCH = timedelta(days=3)
LONGEST_OUTCOMES = 200

Subject = dict[str, str]


@dataclass(frozen=True)
class Storm:
    stats: Evidence[FailureStats]
    burst: Burst
    among: Subject  # whose payments `stats` counted; empty for the whole estate

    @property
    def channel(self) -> Channel:
        return self.stats.data.channel


@dataclass(kw_only=True)
class Failures(Situation):
    """`storm` is None if too little is recorded to tell what is usual."""

    subject: Subject
    storm: Storm | None


def as_subject(attributes: dict[str, str]) -> Subject:
    return {"mid" if name == "merchant_id" else name: value for name, value in attributes.items()}


def segments_of(inquiry: Inquiry, storm: Storm, subject: Subject) -> Evidence[FailureSegments]:
    burst, outcomes = storm.burst, "|".join(outcome.outcome for outcome in storm.burst.outcomes)
    return inquiry.read(
        get_payment_failure_segments,
        start=max(burst.start, burst.end - LONGEST_WINDOW),
        end=burst.end,
        channel=storm.channel,
        outcomes=outcomes if len(outcomes) <= LONGEST_OUTCOMES else "",
        **subject,
    )


def orient(inquiry: Inquiry) -> Failures | Answer:
    scope = inquiry.scope
    named = {"mid": scope.mid, "tid": scope.tid, "serial_number": scope.serial_number}
    subject = as_subject(scope.segment) | {name: value for name, value in named.items() if value}
    readings = _readings(inquiry, subject)
    storms = [storm for stats in readings if (storm := _storm(inquiry, stats, subject))]
    if not storms:
        return _no_storm(inquiry, readings, subject)
    storm, *others = sorted(storms, key=lambda storm: -storm.burst.excess / (storm.burst.usual_failed + 1) ** 0.5)
    for other in others:
        inquiry.mention(cite(burst_told(other.burst, other.channel, other.among), other.stats))
    inquiry.mark(
        storm.burst.start, cite(f"Failures of {CHANNEL_NAMES[storm.channel]} payments began to rise.", storm.stats)
    )
    claims = [cite(burst_told(storm.burst, storm.channel, storm.among), storm.stats)]
    sure = storm.burst.chance < CERTAIN
    if subject and not storm.among:
        where = segments_of(inquiry, storm, subject)
        own = where.data.subject
        sure &= own.failed > 2  # one or two may be ordinary failures that happened to fall in the storm
        claims.append(cite(f"For {subject_name(subject)}, {own.failed:,} of {own.payments:,} did.", where))
    return Failures(
        claims=claims, confidence=Confidence.HIGH if sure else Confidence.MEDIUM_HIGH, subject=subject, storm=storm
    )


def _arguments(inquiry: Inquiry, channel: Channel, subject: Subject) -> dict[str, Any]:
    start, end = inquiry.window(DEFAULT_WINDOW)
    code = {"response_code": inquiry.scope.response_code} if channel == "card" else {}
    return {"start": start, "end": end, **code, **subject}


def _stats(inquiry: Inquiry, channel: Channel, subject: Subject) -> Evidence[FailureStats]:
    if channel == "card":
        return inquiry.read(get_response_code_stats, **_arguments(inquiry, channel, subject))
    return inquiry.read(get_qr_payment_stats, **_arguments(inquiry, channel, subject))


def _readings(inquiry: Inquiry, subject: Subject) -> list[Evidence[FailureStats]]:
    if inquiry.scope.channel == "qr":
        return [_stats(inquiry, "qr", subject)]
    cards = _stats(inquiry, "card", subject)
    if inquiry.scope.channel or inquiry.scope.response_code:
        return [cards]
    return [cards, *filter(None, [inquiry.read_if_able(get_qr_payment_stats, **_arguments(inquiry, "qr", subject))])]


def _storm(inquiry: Inquiry, stats: Evidence[FailureStats], subject: Subject) -> Storm | None:
    own = Storm(stats, stats.data.burst, subject) if stats.data.burst else None
    if not stats.data.failed or inquiry.caller.view.mids is not None:
        return own
    if not subject:
        return own or _hidden_storm(inquiry, stats)
    everyone = _stats(inquiry, stats.data.channel, {})
    if not everyone.data.burst:
        return own
    wider = Storm(everyone, everyone.data.burst, {})
    if _takes_in(inquiry, wider, subject, own):
        return wider
    inquiry.mention(cite(f"Elsewhere: {burst_told(wider.burst, wider.channel, {})}", everyone))
    return own


def _takes_in(inquiry: Inquiry, wider: Storm, subject: Subject, own: Storm | None) -> bool:
    """Whether the subject's failures are its share of the estate's burst. Alone, they may be too few to stand out."""
    where = segments_of(inquiry, wider, subject).data
    seen = where.subject
    if not seen.failed or (own and 2 * seen.failed < own.burst.failed):
        return False
    in_segment = any(2 * segment.subject_failed >= seen.failed for segment in where.segments)
    rate = wider.burst.usual_failed / wider.burst.payments
    return (in_segment or not where.segments or where.rest.excess > where.estate.excess / 2) and (
        binomial_tail(seen.failed, seen.payments, rate) < DOUBTFUL
    )


def _hidden_storm(inquiry: Inquiry, stats: Evidence[FailureStats]) -> Storm | None:
    """One merchant's or one BIN's storm can be lost in the estate's totals."""
    start, end = inquiry.window(DEFAULT_WINDOW)
    channel = stats.data.channel
    if end - start > LONGEST_FINE_SEARCH or stats.data.usual_failed is None:
        return None
    code = inquiry.scope.response_code if channel == "card" else None
    where = inquiry.read_if_able(get_payment_failure_segments, start=start, end=end, channel=channel, outcomes=code)
    if not where or not where.data.segments:
        return None
    among = as_subject(where.data.segments[0].attributes)
    narrowed = _stats(inquiry, channel, among)
    burst = narrowed.data.burst
    return Storm(narrowed, burst, among) if burst and max(burst.chance, where.data.segments[0].chance) < 1e-3 else None


def _no_storm(inquiry: Inquiry, readings: list[Evidence[FailureStats]], subject: Subject) -> Failures | Answer:
    when, whose = wording.period(*inquiry.window(DEFAULT_WINDOW)), f" for {subject_name(subject)}" if subject else ""
    code = inquiry.scope.response_code
    claims = []
    for stats in readings:
        data, kind = stats.data, f"{CHANNEL_NAMES[stats.data.channel]} payment"
        failed = f"failed with code {code}" if code and data.channel == "card" else "failed"
        usual = "" if data.usual_failed is None else f", against a usual {data.usual_failed:g}"
        text = f"{data.failed:,} of {wording.count(data.payments, kind)}{whose} {failed} {when}{usual}."
        claims.append(cite(text if data.payments else f"No {kind} is recorded{whose} {when}.", stats))
    if unknown := next((stats for stats in readings if stats.data.failed and stats.data.usual_failed is None), None):
        claims.append(cite("Too few payments around that time are on record to tell what is usual.", unknown))
        return Failures(claims=claims, subject=subject, storm=None)
    if not any(stats.data.payments for stats in readings):
        return NothingUnusual(
            headline=f"No payment is recorded{whose} {when}.", claims=claims, confidence=Confidence.MEDIUM
        )
    doubtful = min(stats.data.chance for stats in readings) < DOUBTFUL
    verdict = "were on the high side, but too few to call a storm" if doubtful else "were no more frequent than usual"
    return NothingUnusual(
        headline=f"Failed payments{whose} {when} {verdict}.",
        claims=claims,
        confidence=Confidence.MEDIUM if doubtful else Confidence.HIGH,
    )


PAYMENTS = Topic(
    "payments",
    orient,
    "Only payments that reached the switch or the Cloud Layer are counted. Times are to the nearest ten minutes.",
    records.OF_PAYMENTS,
)


@PAYMENTS.elaborates
def aftermath(inquiry: Inquiry, failures: Failures) -> None:
    if not (storm := failures.storm):
        return
    report, burst = inquiry.report, storm.burst
    text = f"The failed payments came to {priced(burst.failed_amount)}; some may have been tried again."
    report.money_at_stake = at_stake(burst.failed_amount, cite(text, storm.stats))
    since = f"{burst.failed_after:,} of the next {wording.count(burst.payments_after, 'payment')} failed in that way"
    if burst.has_recovered:
        report.recovery = cite(f"Failures were back to usual by {wording.moment(burst.end)}: {since}.", storm.stats)
        inquiry.mark(burst.end, cite("Failures were back to usual.", storm.stats))
    else:
        report.recovery = cite(f"Recovery is not shown yet{f': {since}' if burst.payments_after else ''}.", storm.stats)
    mention_standing(inquiry, str(report.culprit.get("merchant_id", "")) or failures.subject.get("mid"))
    where = segments_of(inquiry, storm, failures.subject)
    report.affected = Affected(count=where.data.merchant_count, evidence_id=where.id, field="merchants")
