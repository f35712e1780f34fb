"""Failure rates by segment, beside those of everyone else."""

from collections.abc import Sequence

from apps.console.charts import Bar, Bars
from apps.console.pictures import Picture, picture, reading, readings
from apps.domains.config.tools import segment_push_failures
from apps.domains.fleet.tools import compare_outage_with_changes, segment_outage
from apps.domains.payments.tools import get_payment_failure_segments
from apps.domains.rollouts.tools import segment_rollout_failures
from apps.estate.facts.cohorts import describe
from apps.estate.facts.deployments import FailingSegment, Failures
from apps.estate.facts.rollouts.progress import RolloutSegments
from apps.investigations.report import Report

MOST_SEGMENTS = 5
THE_REST = "all the rest"


def _against_the_rest(title: str, segments: Sequence[FailingSegment], rest: Failures) -> Bars | None:
    bars = [Bar.share(describe(one.attributes), one.failed, one.total, "bad") for one in segments[:MOST_SEGMENTS]]
    return (
        Bars(title, [*bars, Bar.share(THE_REST, rest.failed, rest.total, "quiet")], as_percent=True) if bars else None
    )


def failed_upgrades(found: RolloutSegments) -> Bars | None:
    segments = [*found.install_segments, *found.download_segments]
    return _against_the_rest("Failed upgrades, by segment", segments, found.elsewhere)


@picture(rank=4)
def upgrades(report: Report) -> Picture | None:
    found = reading(report, segment_rollout_failures)
    return Picture(bars, [found.id]) if found and (bars := failed_upgrades(found.data)) else None


@picture(rank=4)
def refusals(report: Report) -> Picture | None:
    found = reading(report, segment_push_failures)
    bars = found and _against_the_rest("Refused pushes, by segment", found.data.segments, found.data.elsewhere)
    return Picture(bars, [found.id]) if found and bars else None


@picture(rank=4)
def payments(report: Report) -> Picture | None:
    found = next((one for one in readings(report, get_payment_failure_segments) if one.data.segments), None)
    if not found:
        return None
    segments, rest = found.data.segments[:MOST_SEGMENTS], found.data.rest
    bars = [Bar.share(describe(one.attributes), one.failed, one.payments, "bad") for one in segments]
    bars.append(Bar.share(THE_REST, rest.failed, rest.payments, "quiet"))
    return Picture(Bars("Failed payments, by segment", bars, as_percent=True), [found.id])


@picture(rank=4)
def drops(report: Report) -> Picture | None:
    """By the change that is blamed, or else by the segment that holds most of the drops asked about."""
    if compared := reading(report, compare_outage_with_changes):
        for change in compared.data.exposures:
            if report.culprit.get(f"{change.kind}_id") == change.id:
                bars = [
                    Bar.share(f"with {change.label()}", change.dropped_after, change.applied, "bad"),
                    Bar.share("their peers, without it", change.peers_dropped, change.peers, "quiet"),
                ]
                return Picture(Bars("Terminals that dropped", bars, as_percent=True), [compared.id])
    found = reading(report, segment_outage)
    segment = max(found.data.segments, key=lambda one: one.cohort_dropped, default=None) if found else None
    if not (found and segment and segment.cohort_dropped):
        return None
    bars = [
        Bar.share(describe(segment.segment), segment.dropped, segment.online_before, "bad"),
        Bar.share(THE_REST, segment.rest_dropped, segment.rest_online_before, "quiet"),
    ]
    return Picture(Bars("Terminals that dropped", bars, as_percent=True), [found.id])
