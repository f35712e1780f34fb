"""Risk rules: their hits against their own usual volume, and their history of changes."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from pydantic import Field

from apps.analysis.bursts import Series, Usual, usual_rate
from apps.core import clock, wording
from apps.estate.facts.reading import fetch, sample
from apps.estate.facts.settlement.days import Amount
from apps.estate.facts.shapes import Result, Row, RowId, Window
from apps.estate.facts.slots import DAY, PER_DAY, Slots
from apps.estate.identity import having
from apps.estate.models import RiskAuditLog, RiskHit, RiskRule

USUAL_DAYS = 56
MERCHANT_USUAL_DAYS = 28
LULL = timedelta(hours=16)  # a flood pauses overnight
LEADING_MERCHANTS = 3

FLOOD_WINDOW = timedelta(hours=12)
FEWEST_HITS = 6
CERTAIN, LIKELY, DOUBTFUL = 1e-5, 1e-3, 0.02  # chances; a sweep tests again and again, so it asks for the first
CHANCE_TO_STAY = 1e-2
FLOOD_OVER_AFTER = timedelta(hours=3)
MANY_MERCHANTS = 5
SOME_OF_A_FLOOD, MOST_OF_A_FLOOD, NEARLY_ALL_OF_A_FLOOD = 0.3, 0.5, 0.7  # one merchant's share of the excess
OVERNIGHT = timedelta(hours=20)  # a change in the evening shows only once trade resumes
LONGEST_LAG = timedelta(hours=48)  # from a change to its flood

HOLD, RELEASED, CONFIRMED = "Hold", "Released", "Confirmed"
IS_HOLD = Q(status=HOLD)  # a hit that awaits a decision. The status says so; `decided_at` only dates the decision.
HOLD_AGES_AFTER = timedelta(days=1)
HOLD_LOOKBACK = timedelta(days=30)  # an older hold is followed only if it stands already
MOST_READ = 20_000


def withholds_payment(status: str) -> bool:
    """A hold does, and so does confirmed fraud."""
    return status.lower() != RELEASED.lower()


class RuleWindow(Window):
    rule_id: RowId | None = None


class HitFilter(RuleWindow):
    mid: str | None = None

    def hits(self) -> QuerySet[RiskHit]:
        """At any time."""
        hits = _hits(self.rule_id)
        return hits.filter(merchant_mid=self.mid) if self.mid else hits


class _Rule(Row):
    id: int
    name: str


def _rules(rule_id: int | None) -> list[_Rule]:
    rules = RiskRule.objects.order_by("id")
    return fetch(rules if rule_id is None else rules.filter(id=rule_id), _Rule)


def _hits(rule_id: int | None = None) -> QuerySet[RiskHit]:
    """No index starts with the time, so the rules are named."""
    return RiskHit.objects.filter(rule_id__in=[rule.id for rule in _rules(rule_id)])


class Hit(Row):
    id: int
    rule_id: int
    merchant_mid: str
    status: str
    hit_at: datetime
    amount: Decimal | None = None
    card_no: str | None = None
    core_transaction_id: int | None = None
    decided_at: datetime | None = None


class HitSearch(HitFilter):
    status: str | None = Field(default=None, description="Hold, Released or Confirmed (as fraud)")


class Hits(Result):
    total: int
    hits: list[Hit]

    def summary(self) -> str:
        return f"{wording.count(self.total, 'risk hit')}."


def get_risk_hits(args: HitSearch) -> Hits:
    """Single hits of the risk rules in a window, newest first; of one rule, merchant or status if given."""
    hits = args.hits().filter(**args.covering("hit_at"))
    hits = hits.filter(status__iexact=args.status) if args.status else hits
    return Hits(total=hits.count(), hits=sample(hits.order_by("-hit_at", "-id"), Hit))


class Peak(Row):
    """The least usual stretch of the window."""

    start: datetime
    end: datetime
    began_at: datetime = Field(description="earlier than `start` if it was under way before the window")
    ended_at: datetime
    hits: int
    usual_hits: float
    wobble: float = Field(description="the squared relative spread of the usual figure")
    chance: float = Field(description="of a stretch as busy as this in a usual window")
    stands_out: bool = Field(description="It is also large beside the rule's variation from day to day.")

    @property
    def usual(self) -> Usual:
        return Usual(max(self.usual_hits, 0.05), self.wobble)


class RuleStats(Row):
    rule_id: int
    name: str
    hits: int
    usual_hits: float | None = Field(description="at the same hours on other days; null if too few are recorded")
    peak: Peak | None


class RiskRuleStats(Result):
    usual_days: int
    rules: list[RuleStats]

    def summary(self) -> str:
        hits = sum(rule.hits for rule in self.rules)
        return f"{wording.count(hits, 'hit')} of {wording.count(len(self.rules), 'rule')}."


def _slots(window: Window) -> Slots:
    """Records begin with the first hit of any rule, so that a new rule's usual volume is none."""
    hits = RiskHit.unscoped.order_by("hit_at").values_list("hit_at", flat=True)
    firsts = [hits.filter(rule_id=rule.id).first() for rule in _rules(None)]
    return Slots(window, min(filter(None, firsts), default=None), USUAL_DAYS)


def get_risk_rule_stats(args: HitFilter) -> RiskRuleStats:
    """Each risk rule's hits in a window against its own usual volume, with its busiest stretch.

    Use it to tell a flood from an ordinary day; with `mid`, for one merchant's hits alone.
    """
    slots = _slots(args)
    counts = slots.count(args.hits(), "hit_at", by="rule_id")
    inside = args.hits().filter(hit_at__lte=clock.now(), **args.covering("hit_at"))
    totals = dict(inside.values_list("rule_id").annotate(Count("id")).order_by())
    rules = []
    for rule in _rules(args.rule_id):
        series, hits = slots.series(counts[rule.id], LULL), totals.get(rule.id, 0)
        usual = round(series.usual(slots.window).mean, 1) if slots.has_history else None
        peak = _peak(series, slots) if slots.has_history and hits else None
        rules.append(RuleStats(rule_id=rule.id, name=rule.name, hits=hits, usual_hits=usual, peak=peak))
    return RiskRuleStats(usual_days=len(slots.usual_days), rules=rules)


def _peak(series: Series, slots: Slots) -> Peak:
    peak, chance = series.peak(slots.window)
    episode = series.whole_episode(peak, slots.known)
    seen, usual = series.seen(peak), series.usual(peak)
    daily_noise = series.usual(range(PER_DAY)).deviation
    return Peak(
        start=slots.time_of(peak.start),
        end=slots.time_of(peak.stop),
        began_at=slots.time_of(episode.start),
        ended_at=slots.time_of(episode.stop),
        hits=seen,
        usual_hits=round(usual.mean, 1),
        wobble=round(usual.wobble, 4),
        chance=float(f"{chance:.2g}"),
        stands_out=seen >= 1.5 * usual.mean and seen - usual.mean >= max(FEWEST_HITS, 3 * daily_noise),
    )


class MerchantHits(Row):
    merchant_mid: str
    hits: int
    usual_hits: float | None = Field(default=None, description="given for the leading few")


class HitSpread(Result):
    hits: int
    merchant_count: int
    on_hold: int
    held_amount: Amount
    released: int
    confirmed_fraud: int
    first_hit_at: datetime | None
    last_hit_at: datetime | None
    merchants: list[MerchantHits]

    def main_merchant(self) -> str | None:
        """The one with more than half of the hits, if any has."""
        return next((merchant.merchant_mid for merchant in self.merchants[:1] if 2 * merchant.hits > self.hits), None)

    def summary(self) -> str:
        return f"{wording.count(self.hits, 'hit')} on {wording.count(self.merchant_count, 'merchant')}."


def get_risk_hit_spread(args: HitFilter) -> HitSpread:
    """How a window's risk hits fall among merchants, most first, and how many are held, released or confirmed.

    Use it to tell one merchant's traffic from a rule that catches everyone.
    """
    hits = args.hits().filter(**args.covering("hit_at"))
    by_merchant = hits.values("merchant_mid").annotate(hits=Count("id")).order_by("-hits", "merchant_mid")
    merchants = [MerchantHits.model_validate(row) for row in by_merchant]
    for merchant in merchants[:LEADING_MERCHANTS]:
        merchant.usual_hits = _usual_of(merchant.merchant_mid, args)
    totals = hits.aggregate(
        hits=Count("id"),
        on_hold=Count("id", filter=IS_HOLD),
        held_amount=Sum("amount", filter=IS_HOLD),
        released=Count("id", filter=Q(status=RELEASED)),
        confirmed_fraud=Count("id", filter=Q(status=CONFIRMED)),
        first_hit_at=Min("hit_at"),
        last_hit_at=Max("hit_at"),
    )
    return HitSpread(**totals, merchant_count=len(merchants), merchants=merchants)


def _usual_of(mid: str, args: HitFilter) -> float:
    slots = Slots(args, args.start - MERCHANT_USUAL_DAYS * DAY, MERCHANT_USUAL_DAYS)
    counts = slots.count(args.hits().filter(merchant_mid=mid), "hit_at")[None]
    length, daily = min(len(slots.window), PER_DAY), Counter[int]()
    for slot, hits in counts.items():
        daily[slot // PER_DAY] += hits * (slot % PER_DAY < length)
    usual = usual_rate([daily[day] for day in slots.usual_days], [length] * len(slots.usual_days))
    return round(usual.mean * len(slots.window), 1)


class RuleChange(Row):
    rule_id: int
    action: str
    inserted_at: datetime
    actor: str | None = None
    detail: Any = None


class CountedChange(RuleChange):
    hits_in_day_before: int
    hits_in_day_after: int

    @property
    def flooded(self) -> bool:
        return self.hits_in_day_after > 3 * self.hits_in_day_before + 5


class RuleChanges(Result):
    changes: list[CountedChange]

    def summary(self) -> str:
        return f"{wording.count(len(self.changes), 'change')} to risk rules."


def get_risk_rule_changes(args: RuleWindow) -> RuleChanges:
    """Who changed a risk rule in a window and how, oldest first, with its hits in the 24 hours on either side."""
    edits = RiskAuditLog.objects.filter(
        action__startswith="rule", rule_id__isnull=False, **args.covering("inserted_at")
    )
    edits = edits if args.rule_id is None else edits.filter(rule_id=args.rule_id)
    changes = sample(edits.filter(inserted_at__lte=clock.now()).order_by("inserted_at", "id"), RuleChange)
    return RuleChanges(changes=[_counted(change) for change in changes])


def _counted(change: RuleChange) -> CountedChange:
    at = change.inserted_at
    hits = RiskHit.objects.filter(rule_id=change.rule_id, hit_at__range=(at - DAY, min(at + DAY, clock.now())))
    counts = hits.aggregate(
        hits_in_day_before=Count("id", filter=Q(hit_at__lt=at)), hits_in_day_after=Count("id", filter=Q(hit_at__gte=at))
    )
    return CountedChange(**dict(change), **counts)


def busy_rules(now: datetime) -> list[tuple[int, int]]:
    """The rules with hits enough that they could be flooding, and how many."""
    counts = _hits().filter(hit_at__range=(now - FLOOD_WINDOW, now)).values_list("rule_id").annotate(hits=Count("id"))
    return sorted(counts.filter(hits__gte=FEWEST_HITS))


def aged_holds(now: datetime, since: datetime | None = None) -> list[tuple[int, int, datetime]]:
    """For each rule: how many, and the oldest."""
    holds = _hits().filter(IS_HOLD, hit_at__range=(since or now - HOLD_LOOKBACK, now - HOLD_AGES_AFTER))
    return sorted(row for row in holds.values_list("rule_id").annotate(Count("id"), Min("hit_at")) if row[-1])


def held_and_decided(rule_id: int, since: datetime) -> tuple[list[Hit], list[Hit]]:
    """A rule's oldest holds, and its newest decided hits."""
    hits = RiskHit.objects.filter(rule_id=rule_id, hit_at__range=(since - HOLD_LOOKBACK, clock.now()))
    held, decided = hits.filter(IS_HOLD).order_by("hit_at", "id"), hits.exclude(IS_HOLD).order_by("-hit_at", "-id")
    return fetch(held[:MOST_READ], Hit), fetch(decided[:MOST_READ], Hit)


def hit_by_id(hit_id: int) -> Hit | None:
    return next(iter(fetch(RiskHit.objects.filter(pk=hit_id), Hit)), None)


def decided_among(hit_ids: Collection[int]) -> list[int]:
    return having(RiskHit.objects.exclude(IS_HOLD).values_list("id", flat=True), "id", hit_ids)
