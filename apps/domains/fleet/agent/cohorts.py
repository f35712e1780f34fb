"""Which terminals that failed at about one time stand out from the estate's ordinary background."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from apps.agents.models.incidents import Finding
from apps.analysis.segments import Cell, find_segments
from apps.estate.facts.deployments import Profile
from apps.estate.facts.fleet import together
from apps.estate.facts.fleet.profiles import PROFILED, installed_profiles
from apps.estate.facts.fleet.together import FEWEST_TERMINALS, FLEET_SHARE, SCATTERED_SHARE, SPREADING, TOGETHER
from apps.sensors.conditions import Kind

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
            if together.stands_out(segment, len(members), _merchants(members)):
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
    return together.are_many(len(findings), _merchants(findings))


def _is_unusual_hour(failed: Sequence[Finding]) -> bool:
    first = failed[0]
    return first.condition == Kind.OFFLINE and together.are_unusual_drops(
        first.raised_at, len(failed), _merchants(failed)
    )
