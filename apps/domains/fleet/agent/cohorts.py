"""Which terminals that failed at about one time stand out from the estate's ordinary background."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from apps.agents.models.incidents import Finding
from apps.analysis.chance import binomial_tail, poisson_tail
from apps.analysis.segments import Cell, Segment, find_segments
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.deployments import Profile
from apps.estate.facts.fleet.offline import OtherDays
from apps.estate.facts.fleet.profiles import PROFILED, installed_profiles
from apps.sensors.conditions import Kind

TOGETHER = timedelta(minutes=30)
SPREADING = timedelta(hours=8)  # the longest that one outage is taken to go on growing
FEWEST_TERMINALS = 8
FEWEST_MERCHANTS = 4
LUCK = 1e-6  # the search runs again each minute of every day
LEAST_SHARE = 0.05
LEAST_RISE = 4
BACKGROUND = 0.003  # the least that is assumed of the rest, where none of it happens to have failed
SCATTERED_SHARE = 0.02
FLEET_SHARE = 0.25
MOST_SEARCHES = 4


@dataclass(frozen=True)
class Cluster:
    findings: Sequence[Finding]
    segment: Mapping[str, str]  # empty if they have nothing in common
    is_fleet: bool = False


def fits(finding: Finding, segment: Mapping[str, str]) -> bool:
    return all(finding.attributes.get(name) == value for name, value in segment.items())


def clusters(pool: Sequence[Finding], new: set[int]) -> Iterator[Cluster]:
    """Among open findings of one condition, in the busiest stretches that hold one of the `new`.

    What drops together comes first, so that a sudden outage is not taken for part of a slow one.
    """
    if not (times := [finding.raised_at for finding in pool if finding.pk in new]):
        return
    recent = min(times) - TOGETHER
    sudden = list(_in_stretches([finding for finding in pool if finding.raised_at >= recent], new, TOGETHER))
    named = [cluster for cluster in sudden if cluster.segment or cluster.is_fleet]
    if unexplained := new - _members(named):
        slow = _in_stretches(pool, unexplained, SPREADING)
        named += [cluster for cluster in slow if cluster.segment and unexplained & _members([cluster])]
    yield from named or sudden


def _members(found: Sequence[Cluster]) -> set[int]:
    return {finding.pk for cluster in found for finding in cluster.findings}


def _in_stretches(pool: Sequence[Finding], new: set[int], width: timedelta) -> Iterator[Cluster]:
    left = sorted(pool, key=lambda finding: finding.raised_at)
    for _ in range(MOST_SEARCHES):
        if len(left) < FEWEST_TERMINALS or not any(finding.pk in new for finding in left):
            return
        times = [finding.raised_at for finding in left]
        ends = [bisect_right(times, time + width) for time in times]
        start = max(range(len(times)), key=lambda index: ends[index] - index)
        stretch, left = left[start : ends[start]], left[:start] + left[ends[start] :]
        if _are_many(stretch) and any(finding.pk in new for finding in stretch):
            yield from _within(stretch)


def _within(failed: list[Finding]) -> Iterator[Cluster]:
    everyone, found = failed, list[Cluster]()
    cells = _cells(failed)
    # A large outage hides a small one from a single search.
    for _ in range(MOST_SEARCHES):
        before = len(found)
        for segment in find_segments(cells, PROFILED) if _are_many(failed) else []:
            members = [finding for finding in failed if fits(finding, segment.attributes)]
            if _stands_out(segment, members):
                found.append(Cluster(members, segment.attributes))
                failed = [finding for finding in failed if not fits(finding, segment.attributes)]
                cells = [cell for cell in cells if not segment.attributes.items() <= cell.attributes.items()]
        if len(found) == before:
            break
    share = len(failed) / max(1, sum(cell.total for cell in cells)) if _are_many(failed) else 0
    if share >= FLEET_SHARE and len(found) < MOST_SEARCHES:
        yield Cluster(everyone, {}, is_fleet=True)
        return
    yield from found
    if not found and share >= SCATTERED_SHARE and _is_unusual_hour(failed):
        yield Cluster(failed, {})


def _cells(failed: Sequence[Finding]) -> list[Cell]:
    """A terminal that was already down, or closed for the night, counts on neither side."""
    columns, installed = installed_profiles()

    def profile(attributes: Mapping[str, str | None]) -> Profile:
        return tuple(attributes.get(name) for name in columns)

    down = Finding.objects.filter(cleared_at=None, condition=failed[0].condition).values_list("attributes", flat=True)
    standing = installed - Counter(map(profile, down))
    fallen = Counter(profile(finding.attributes) for finding in failed)
    return [
        Cell(dict.fromkeys(PROFILED) | dict(zip(columns, key, strict=True)), fallen[key], total)
        for key, total in sorted((standing + fallen).items(), key=repr)
    ]


def _merchants(findings: Sequence[Finding]) -> int:
    return len({finding.mid or finding.attributes.get("merchant_id") or finding.subject_ref for finding in findings})


def _are_many(findings: Sequence[Finding]) -> bool:
    return len(findings) >= FEWEST_TERMINALS and _merchants(findings) >= FEWEST_MERCHANTS


def _stands_out(segment: Segment, members: Sequence[Finding]) -> bool:
    """A shop's terminals fail together, so each merchant counts once towards the proof."""
    rest = max(BACKGROUND, segment.rest_failed / max(1, segment.rest_total))
    share = segment.failed / segment.total
    if not _are_many(members) or segment.chance > LUCK or share < max(LEAST_SHARE, LEAST_RISE * rest):
        return False
    merchants = _merchants(members)
    return binomial_tail(merchants, round(merchants / share), rest) < 100 * LUCK


def _is_unusual_hour(failed: Sequence[Finding]) -> bool:
    if failed[0].condition != Kind.OFFLINE:
        return False
    start = failed[0].raised_at
    usual = OtherDays(start, start + TOGETHER, Cohort()).usual_rate() * TOGETHER.total_seconds()
    return len(failed) >= LEAST_RISE * usual and poisson_tail(_merchants(failed), usual) < LUCK
