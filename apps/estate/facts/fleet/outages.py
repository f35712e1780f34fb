"""One outage: how far it reached, and whom it hurt. Give these a burst's own span, not a whole day."""

from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from heapq import nsmallest

from pydantic import Field

from apps.analysis.segments import find_segments
from apps.core import clock, wording
from apps.estate import identity
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.estate.facts import frames
from apps.estate.facts.arrays import Numbers, np
from apps.estate.facts.cohorts import Listed, describe
from apps.estate.facts.extracts.payments import CORE
from apps.estate.facts.extracts.shapes import Span
from apps.estate.facts.extracts.terminals import IDENTITIES, identities_of
from apps.estate.facts.fleet.changes import ChangeKind, applied_before
from apps.estate.facts.fleet.offline import Drops
from apps.estate.facts.fleet.profiles import CENSUS, PROFILED, Census, Profiles, census_of, fleet_profiles
from apps.estate.facts.fleet.status import CohortWindow
from apps.estate.facts.frames import NO_TEXT, NULL, TICK
from apps.estate.facts.reading import note, present, shown
from apps.estate.facts.shapes import Result, Row, RowId
from apps.estate.models import Rollout, Terminal
from apps.estate.visibility import OutOfScope, is_limited

MOST = 0.55  # of a fleet, a network or a merchant: so many drops make the outage its own
MUCH = 0.4  # between these two, that is likely but not shown
FEWEST_MERCHANTS = 3  # for a network's outage to be told from one shop's
FEWEST_FOR_A_NETWORK = 10  # drops, to be sure which network it was
EXPLAINS = 0.3  # a cause must account for this share of the drops that were asked about
WHOLE_SITE = 0.7  # of a merchant's terminals
CALM_AROUND_A_SITE, SITE_BY_CHANCE = 0.1, 1e-3  # the most of its neighbours that may drop, and the most chance
MERCHANTS_COMPARED = 5
DAYS_OF_TAKINGS = 7


class DropRate(Row):
    segment: dict[str, str]
    dropped: int
    online_before: int

    @property
    def rate(self) -> float:
        return self.dropped / self.online_before if self.online_before else 0


class DroppedSegment(DropRate):
    rest_dropped: int
    rest_online_before: int
    cohort_dropped: int = Field(description="how many of its drops are in the cohort asked about")
    merchants: int = Field(description="how many merchants its drops belong to")
    lookalikes: list[dict[str, str]]


class OutageSpread(Result):
    dropped: int
    online_before: int
    cohort_dropped: int
    missing_attributes: list[str]
    segments: list[DroppedSegment]
    by_network: list[DropRate] = Field(description="each area and each carrier")

    def summary(self) -> str:
        where = f"most among {describe(self.segments[0].segment)}" if self.segments else "in no one segment"
        return f"Across the fleet {self.dropped:,} of {wording.count(self.online_before, 'terminal')} dropped, {where}."


class SpreadSearch(CohortWindow):
    without_template_id: RowId | None = Field(default=None, description="leave out the terminals that took it")
    without_package_id: RowId | None = Field(default=None, description="the same")

    def left_out(self) -> set[str]:
        changes: dict[ChangeKind, int | None] = {
            "template": self.without_template_id,
            "package": self.without_package_id,
        }
        taken = (applied_before(kind, self.start, self.end)[key] for kind, key in changes.items() if key is not None)
        return set().union(*taken)


def segment_outage(args: SpreadSearch) -> OutageSpread:
    """Which segments of the whole fleet dropped in a burst's span, and how far each overlaps the cohort given."""
    if is_limited():
        raise OutOfScope
    profiles = fleet_profiles(args.start, args.end).without(args.left_out())
    cells, fallen = profiles.cells(), profiles.fallen_in({})
    in_cohort = frames.numbered(args.among(frames.texts(fallen))) if args.terminal_filter() else fallen
    segments = []
    for found in find_segments(cells, profiles.attributes):
        members = profiles.fallen_in(found.attributes)
        segments.append(
            DroppedSegment(
                segment=found.attributes,
                dropped=found.failed,
                online_before=found.total,
                rest_dropped=found.rest_failed,
                rest_online_before=found.rest_total,
                cohort_dropped=int(frames.is_among(members, in_cohort).sum()),
                merchants=_merchant_count(members),
                lookalikes=found.lookalikes,
            )
        )
    return OutageSpread(
        dropped=len(fallen),
        online_before=int(cells.counts[1].sum()),
        cohort_dropped=len(in_cohort),
        missing_attributes=[name for name in PROFILED if name not in profiles.attributes],
        segments=segments,
        by_network=[rate for name in ("area", "carrier") for rate in _rates_by(profiles, name)],
    )


def _merchant_count(terminals: Numbers) -> int:
    if not present(Terminal, "merchant_id"):
        return len(terminals)
    typed = frames.read(CENSUS, ["merchant"], serial_number=frames.texts(terminals))["merchant"]
    return len(np.unique(typed[typed != 0])) + int((typed == 0).sum())


def _rates_by(profiles: Profiles, attribute: str) -> list[DropRate]:
    narrow = profiles.only(attribute)
    totals = {key[0]: total for key, total in narrow.at_risk.items() if key and key[0]}
    return [
        DropRate(segment={attribute: value}, dropped=narrow.dropped[(value,)], online_before=total)
        for value, total in sorted(totals.items())
    ]


class AffectedTerminal(Row):
    serial_number: str
    mid: str | None
    dropped_at: datetime
    back_at: datetime | None


class AffectedMerchant(Row):
    mid: str
    dropped: int
    online_before: int


class OutageImpact(Result):
    dropped: int
    merchant_count: int
    recovered: int
    still_offline: int
    last_back_at: datetime | None
    median_minutes: int
    usual_takings: Decimal | None = Field(description="what they take in as long an outage, on the 7 days before")
    merchants: list[AffectedMerchant] = Field(description="those with the most drops")
    terminals: list[AffectedTerminal]

    def summary(self) -> str:
        affected = f"{wording.count(self.dropped, 'terminal')} of {wording.count(self.merchant_count, 'merchant')}"
        return f"{affected} dropped; {self.recovered:,} came back."


def get_outage_impact(args: CohortWindow) -> OutageImpact:
    """A cohort's terminals and merchants that dropped in a burst's span, their recovery and their usual takings."""
    drops = census_of(args.start, args.end, args.alone()).dropped
    whose = frames.worked_out(IDENTITIES, "serial_number", frames.texts(drops.terminals), identities_of)
    mids = frames.by_text(whose["serial_number"], whose["mid"], NO_TEXT)
    by_merchant = {mid: count for (mid,), count in frames.counted([whose["mid"]]).items() if mid}
    worst = dict(nsmallest(MERCHANTS_COMPARED, by_merchant.items(), key=lambda each: (-each[1], each[0])))
    theirs = identity.serials_of(worst)
    among = args.among(theirs) if args.terminal_filter() else theirs
    absent = Census(args.start, args.end, Listed(serials=frozenset(among))).absent
    online_before = Counter(identity.owners(theirs - absent).values())
    returns, listed = drops.returns[drops.returns != NULL], drops.listed(shown().stop)
    median = int(np.sort(drops.lengths())[len(drops) // 2]) * TICK if drops else timedelta()
    owners = frames.texts(mids[Drops.of(listed).terminals])
    return OutageImpact(
        dropped=len(drops),
        merchant_count=len(by_merchant),
        recovered=len(returns),
        still_offline=len(drops) - len(returns),
        last_back_at=frames.moments(drops.returns.max(initial=NULL, keepdims=True))[0],
        median_minutes=median // timedelta(minutes=1),
        usual_takings=_usual_takings(drops, median, set(frames.texts(whose["tid"])) - {None}),
        merchants=[
            AffectedMerchant(mid=mid, dropped=count, online_before=online_before[mid]) for mid, count in worst.items()
        ],
        terminals=[
            AffectedTerminal(serial_number=drop.serial_number, mid=mid, dropped_at=drop.at, back_at=drop.back_at)
            for drop, mid in zip(listed, owners, strict=True)
        ],
    )


def _usual_takings(drops: Drops, length: timedelta, tids: set[str]) -> Decimal | None:
    if not drops or length > timedelta(days=1):  # the days compared would overlap the outage
        return None
    began = clock.local(frames.moments(drops.times[[len(drops) // 2]])[0])
    starts = [began - timedelta(days=days) for days in range(1, DAYS_OF_TAKINGS + 1)]
    hours = [Span(start, start + length) for start in starts]
    try:
        with explaining_failures():
            amounts = frames.read(CORE, ["amount"], hours, tid=tids)["amount"]
    except SourceUnavailable as failure:
        note(f"Usual takings are unknown. {failure}")
        return None
    return round(frames.total_of(amounts) / DAYS_OF_TAKINGS, 2)


def rollouts_of(package_id: int) -> list[int]:
    """Those that must stop if the package takes terminals offline."""
    return sorted(Rollout.objects.filter(package_id=package_id).values_list("pk", flat=True))
