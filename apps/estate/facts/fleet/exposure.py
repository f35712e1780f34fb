"""Did the terminals that applied a change drop more often than their like that did not?"""

from collections import Counter
from contextlib import suppress
from copy import copy
from datetime import datetime, timedelta
from statistics import StatisticsError, correlation, median
from typing import Self

from pydantic import Field

from apps.analysis.chance import fisher_tail, stratified_tail
from apps.analysis.segments import Cell, find_segments
from apps.core import wording
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts.cohorts import describe
from apps.estate.facts.deployments import Profile
from apps.estate.facts.fleet.changes import (
    DELIVERIES,
    AppliedAt,
    ChangeKind,
    NamedChange,
    applied_before,
    follows,
    names_of,
    unanswered_before,
)
from apps.estate.facts.fleet.outages import MUCH
from apps.estate.facts.fleet.profiles import Profiles, fleet_profiles
from apps.estate.facts.fleet.status import CohortWindow
from apps.estate.facts.reading import note
from apps.estate.facts.shapes import Result
from apps.estate.visibility import OutOfScope, is_limited

STANDS_OUT = 1e-3
FEWEST_DROPS = 3
TIMES_EXPECTED = 3  # for a change's drops to stand out
CERTAIN, LIKELY = 1e-5, 2e-3  # the chance of such a difference from a harmless change
ENOUGH_PEERS = 5
IN_STEP, FEWEST_IN_STEP = 0.7, 8  # the correlation of drops with updates, and the drops that show it
SOON_MINUTES = 60

Table = tuple[int, int, int, int]


class Exposure(NamedChange):
    first_applied: datetime
    applied: int = Field(description="terminals that applied it and were online as the span began")
    dropped_after: int
    dropped_before: int = Field(description="dropped first, and applied it only later")
    cohort_dropped_after: int
    median_lag_minutes: int | None
    lag_correlation: float | None = Field(description="near 1 if each terminal dropped in step with its own update")
    peers: int = Field(description="terminals in the same areas and on the same carriers that did not apply it")
    peers_dropped: int
    expected: float = Field(description="drops among those that applied it, had they fared like those that did not")
    chance: float = Field(description="of so large a difference from their peers, were the change harmless")
    set_aside_for: str | None = Field(description="a change that stands out more, whose terminals are left out here")
    beside_outage_of: str | None = Field(default=None, description="a network that failed anyway, and is left out here")


class Exposures(Result):
    cohort_dropped: int
    unreadable: list[ChangeKind]
    exposures: list[Exposure]

    def summary(self) -> str:
        if not self.exposures:
            return "No template or package was applied in the 24 hours before."
        first = self.exposures[0]
        return (
            f"{wording.count(len(self.exposures), 'change')} compared. After {first.label()}, {first.dropped_after:,} "
            f"of {first.applied:,} dropped; of {first.peers:,} peers without it, {first.peers_dropped:,} did."
        )


def compare_outage_with_changes(args: CohortWindow) -> Exposures:
    """For each template and package applied in the day before a burst: drops and lags among the exposed and the rest.

    The comparison covers the whole fleet; the cohort says whose drops are to be explained. Most suspect first.
    """
    if is_limited():
        raise OutOfScope
    profiles = fleet_profiles(args.start, args.end)
    comparison = Comparison(profiles, args.among(profiles.census.dropped_at))
    changes: dict[tuple[ChangeKind, int, str], AppliedAt] = {}
    unreadable = []
    for kind in DELIVERIES:
        try:
            with explaining_failures():
                applied = applied_before(kind, args.start, args.end)
                if kind == "template":
                    applied |= comparison.struck_unanswered(applied, args)
                changes |= {(kind, key, name): applied[key] for key, name in names_of(kind, sorted(applied)).items()}
        except SourceUnavailable as failure:
            note(str(failure))
            unreadable.append(kind)
    exposures = sorted((comparison.of(*change, times) for change, times in changes.items()), key=_suspicion)
    if exposures and (leader := exposures[0]).chance < STANDS_OUT:
        # A harmless change that went to many of the same terminals would look guilty too.
        comparison.set_aside(leader, changes.pop((leader.kind, leader.id, leader.name)))
        exposures[1:] = sorted((comparison.of(*change, times) for change, times in changes.items()), key=_suspicion)
    return Exposures(cohort_dropped=len(comparison.in_cohort), unreadable=unreadable, exposures=exposures)


def _suspicion(exposure: Exposure) -> tuple[bool, float, float]:
    return exposure.chance >= STANDS_OUT, exposure.chance, exposure.expected - exposure.dropped_after


class Comparison:
    def __init__(self, profiles: Profiles, in_cohort: set[str]) -> None:
        self.census, self.in_cohort = profiles.census, in_cohort
        self.profiles = profiles.only("area", "carrier", "model")
        self.at_risk, self.dropped = self.profiles.at_risk, self.profiles.dropped
        self.left_out = set(self.census.absent)
        self.left_out_for: str | None = None

    def struck_unanswered(self, applied: dict[int, AppliedAt], window: CohortWindow) -> dict[int, AppliedAt]:
        """The templates that stand out only once all that they were sent to are counted, answered or not."""
        found = {}
        with suppress(SourceUnavailable), explaining_failures():
            for key, unanswered in unanswered_before(window.start, window.end).items():
                answered = applied.get(key, {})
                fell = [
                    self.census.dropped_at.keys() & each
                    for each in (answered.keys(), unanswered.keys() - answered.keys())
                ]
                if len(fell[1]) >= max(FEWEST_DROPS, len(fell[0])):
                    everyone = self.of("template", key, "", sent_to := unanswered | answered)
                    if everyone.chance < STANDS_OUT and everyone.dropped_after > 2 * everyone.dropped_before:
                        found[key] = sent_to
        return found

    def set_aside(self, leader: Exposure, applied_at: AppliedAt) -> None:
        exposed = applied_at.keys() - self.left_out
        self.at_risk = self.at_risk - self.profiles.count(exposed)
        self.dropped = self.dropped - self.profiles.count(exposed & self.census.dropped_at.keys())
        self.left_out |= exposed
        self.left_out_for = leader.label()

    def of(self, kind: ChangeKind, change_id: int, name: str, applied_at: AppliedAt) -> Exposure:
        """Where a network failed at the same time, everyone dropped, so a change can show its harm only elsewhere."""
        counted = self.profiles.known(applied_at.keys() - self.left_out)
        whole = self._among(counted, kind, change_id, name, applied_at)
        if whole.dropped_after >= FEWEST_DROPS and (failed := self._networks_down(counted)):
            cut_off = set().union(*(self.profiles.within(network, counted) for network in failed))
            elsewhere = self._outside(failed)._among(counted - cut_off, kind, change_id, name, applied_at)
            is_blurred = cut_off or whole.dropped_after < TIMES_EXPECTED * whole.expected
            if is_blurred and elsewhere.chance < STANDS_OUT:
                return elsewhere.model_copy(update={"beside_outage_of": wording.listed(map(describe, failed))})
        return whole

    def _networks_down(self, exposed: set[str]) -> list[dict[str, str]]:
        """Those that lost much of what did not take the change."""
        names = [name for name in ("area", "carrier") if name in self.profiles.attributes]
        peers = self.profiles.by(self.at_risk - self.profiles.count(exposed), *names)
        fallen = self.profiles.by(self.dropped - self.profiles.count(exposed & self.census.dropped_at.keys()), *names)
        cells = [Cell(dict(zip(names, key, strict=True)), fallen[key], total) for key, total in peers.items()]
        return [each.attributes for each in find_segments(cells, names) if each.failed >= MUCH * each.total]

    def _outside(self, networks: list[dict[str, str]]) -> Self:
        def rest(counts: Counter[Profile]) -> Counter[Profile]:
            named = {key: dict(zip(self.profiles.attributes, key, strict=True)).items() for key in counts}
            return Counter({key: counts[key] for key in counts if not any(n.items() <= named[key] for n in networks)})

        narrowed = copy(self)
        narrowed.at_risk, narrowed.dropped = rest(self.at_risk), rest(self.dropped)
        return narrowed

    def _among(self, counted: set[str], kind: ChangeKind, change_id: int, name: str, applied_at: AppliedAt) -> Exposure:
        drops = self.census.dropped_at
        early = {serial for serial in counted & drops.keys() if not follows(drops[serial], applied_at[serial])}
        after = sorted(counted & drops.keys() - early)
        exposed, fallen = self.profiles.count(counted - early), self.profiles.count(after)
        on_network = self._tables(exposed, fallen, "area", "carrier")
        lags = [max(drops[serial] - applied_at[serial], timedelta()).total_seconds() for serial in after]
        return Exposure(
            kind=kind,
            id=change_id,
            name=name,
            first_applied=min(applied_at.values()),
            applied=exposed.total(),
            dropped_after=len(after),
            dropped_before=len(early),
            cohort_dropped_after=len(self.in_cohort.intersection(after)),
            median_lag_minutes=round(median(lags) / 60) if lags else None,
            lag_correlation=_in_step([applied_at[serial] for serial in after], [drops[serial] for serial in after]),
            peers=sum(table[3] for table in on_network),
            peers_dropped=sum(table[2] for table in on_network),
            expected=round(max(_expected(on_network), _expected(self._tables(exposed, fallen, "model"))), 1),
            chance=float(f"{_chance(on_network):.2g}"),
            set_aside_for=self.left_out_for,
        )

    def _tables(self, exposed: Counter[Profile], fallen: Counter[Profile], *strata: str) -> list[Table]:
        """For each stratum that has exposed terminals: their drops and number, then those of the rest."""
        exposed, fallen, at_risk, dropped = (
            self.profiles.by(counts, *strata) for counts in (exposed, fallen, self.at_risk, self.dropped)
        )
        return [
            (fallen[key], total, dropped[key] - fallen[key], at_risk[key] - total)
            for key, total in sorted(exposed.items(), key=repr)
        ]


def _expected(tables: list[Table]) -> float:
    return sum(total * peers_dropped / peers for _, total, peers_dropped, peers in tables if peers)


def _chance(tables: list[Table]) -> float:
    """The stratified test is an approximation that flatters a handful of drops, so the exact one is its floor."""
    compared = [table for table in tables if table[3]]
    pooled = [sum(column) for column in zip(*compared, strict=True)]
    return max(stratified_tail(compared), fisher_tail(*pooled)) if compared else 1.0


def _in_step(applied: list[datetime], dropped: list[datetime]) -> float | None:
    try:
        return round(correlation([at.timestamp() for at in applied], [at.timestamp() for at in dropped]), 2)
    except StatisticsError:
        return None


def is_to_blame(change: Exposure) -> bool:
    if change.dropped_after < max(FEWEST_DROPS, TIMES_EXPECTED * change.expected, 2 * change.dropped_before):
        return False
    return change.chance < LIKELY or (lacks_comparison(change) and is_in_step(change))


def lacks_comparison(change: Exposure) -> bool:
    """Even if its peers had fared alike, hardly one of them would have dropped."""
    if change.dropped_after < FEWEST_DROPS or change.dropped_before > change.dropped_after / 2:
        return False
    alike = change.peers * change.dropped_after / change.applied
    return alike < ENOUGH_PEERS and change.peers_dropped <= alike / 3


def is_in_step(change: Exposure) -> bool:
    return change.dropped_after >= FEWEST_IN_STEP and (change.lag_correlation or 0) >= IN_STEP


def is_prompt(change: Exposure) -> bool:
    return is_in_step(change) or (change.median_lag_minutes or 0) <= SOON_MINUTES
