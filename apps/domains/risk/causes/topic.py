"""Whether a risk rule fired far more than it usually does, and on whom."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.core import clock, wording
from apps.domains.risk.tools import get_risk_hit_spread, get_risk_rule_stats
from apps.domains.shared.stakes import at_stake
from apps.estate.facts import records
from apps.estate.facts.money.currency import priced
from apps.estate.facts.risk import (
    CERTAIN,
    DOUBTFUL,
    FLOOD_OVER_AFTER,
    LIKELY,
    HitSpread,
    Peak,
    RiskRuleStats,
    RuleStats,
)
from apps.estate.facts.shapes import LONGEST_WINDOW
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Affected, Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import merchant_in_scope
from apps.investigations.topics import Answer, NothingUnusual, Situation, Topic

DEFAULT_WINDOW = timedelta(days=1)


@dataclass(frozen=True)
class Flood:
    rule: RuleStats
    peak: Peak
    spread: Evidence[HitSpread]
    began_at: datetime

    @property
    def excess(self) -> float:
        return self.peak.hits - self.peak.usual_hits


@dataclass(kw_only=True)
class Hits(Situation):
    """`flood` is None if too little is recorded to tell what is usual."""

    stats: Evidence[RiskRuleStats]
    flood: Flood | None


def rule_name(rule: RuleStats) -> str:
    return f"rule {rule.rule_id} ({rule.name})"


def _floods(stats: RiskRuleStats, chance: float) -> list[tuple[RuleStats, Peak]]:
    """Largest first."""
    peaks = [(rule, rule.peak) for rule in stats.rules if rule.peak and rule.peak.stands_out]
    unlikely = [(rule, peak) for rule, peak in peaks if peak.chance * len(stats.rules) < chance]
    return sorted(unlikely, key=lambda found: found[1].usual_hits - found[1].hits)


def orient(inquiry: Inquiry) -> Hits | Answer:
    start, end = inquiry.window(DEFAULT_WINDOW)
    rule_id, mid = inquiry.scope.rule_id, merchant_in_scope(inquiry)
    stats = inquiry.read(get_risk_rule_stats, start=start, end=end, rule_id=rule_id, mid=mid)
    if rule_id is not None and not stats.data.rules:
        raise NeedsInput(f"There is no risk rule {rule_id}. Which rule do you mean?")
    floods = _floods(stats.data, LIKELY)
    if mid:
        stats, floods = _beyond_the_merchant(inquiry, mid, stats, floods)
    if not floods:
        return _no_flood(inquiry, stats, mid)

    (rule, peak), *others = floods
    for other, its_peak in others:
        inquiry.mention(cite(_told(other, its_peak), stats))
    first = max(peak.start, peak.end - LONGEST_WINDOW)
    spread = inquiry.read(get_risk_hit_spread, start=first, end=peak.end, rule_id=rule.rule_id)
    began_at = _onset(inquiry, rule, peak, spread.data)
    inquiry.mark(began_at, cite(f"Hits of {rule_name(rule)} began to rise.", stats))
    sure = peak.chance < CERTAIN and inquiry.caller.view.mids is None
    return Hits(
        claims=[cite(_told(rule, peak), stats)],
        confidence=Confidence.HIGH if sure else Confidence.MEDIUM_HIGH,
        stats=stats,
        flood=Flood(rule, peak, spread, began_at),
    )


def _onset(inquiry: Inquiry, rule: RuleStats, peak: Peak, spread: HitSpread) -> datetime:
    """A busy stretch just before is the same flood, unless it was some other merchant's burst."""
    if peak.began_at == peak.start:
        return peak.start
    earlier = inquiry.read(get_risk_hit_spread, start=peak.began_at, end=peak.start, rule_id=rule.rule_id).data
    return peak.began_at if earlier.main_merchant() == spread.main_merchant() else peak.start


def _beyond_the_merchant(
    inquiry: Inquiry, mid: str, own: Evidence[RiskRuleStats], floods: list[tuple[RuleStats, Peak]]
) -> tuple[Evidence[RiskRuleStats], list[tuple[RuleStats, Peak]]]:
    """A merchant's few hits may be its share of a flood that only shows across the estate."""
    caught = {rule.rule_id: rule for rule in own.data.rules if rule.hits}
    if not caught:
        return own, floods
    start, end = inquiry.window(DEFAULT_WINDOW)
    everyone = inquiry.read(get_risk_rule_stats, start=start, end=end, rule_id=inquiry.scope.rule_id)
    for rule, peak in _floods(everyone.data, LIKELY):
        if rule.rule_id in caught and (not floods or floods[0][0].rule_id == rule.rule_id):
            spread = inquiry.read(get_risk_hit_spread, start=peak.start, end=peak.end, rule_id=rule.rule_id)
            if spread.data.main_merchant() in (None, mid):
                hits = wording.count(caught[rule.rule_id].hits, "hit")
                inquiry.mention(cite(f"MID {mid} had {hits} of this rule {wording.period(start, end)}.", own))
                return everyone, [(rule, peak)]
    return own, floods


def _told(rule: RuleStats, peak: Peak) -> str:
    when = wording.period(peak.start, peak.end)
    return f"R{rule_name(rule)[1:]} fired {peak.hits:,} times {when}, against a usual {peak.usual_hits:g}."


def _no_flood(inquiry: Inquiry, stats: Evidence[RiskRuleStats], mid: str | None) -> Hits | Answer:
    rules, when = stats.data.rules, wording.period(*inquiry.window(DEFAULT_WINDOW))
    hits = sum(rule.hits for rule in rules)
    subject = f"R{rule_name(rules[0])[1:]}" if len(rules) == 1 else "The risk rules"
    fired = f"{subject} fired {wording.count(hits, 'time')}{f' on MID {mid}' if mid else ''} {when}"
    if hits and any(rule.usual_hits is None for rule in rules):
        return Hits(
            claims=[cite(f"{fired}. Too few days are recorded to tell what is usual.", stats)], stats=stats, flood=None
        )
    usual = round(sum(rule.usual_hits or 0 for rule in rules), 1)
    claims = [cite(f"{fired}, against a usual {usual:g}.", stats)]
    busy = [
        rule.peak for rule in rules if rule.peak and rule.peak.chance * len(rules) < DOUBTFUL and rule.peak.hits > 2
    ]
    if hits > usual:
        verdict = "on the high side, but too few to call a flood" if busy else "within the variation of ordinary days"
        claims.append(cite(f"That is {verdict}.", stats))
    doubtful = any(peak.stands_out for peak in busy)
    return NothingUnusual(
        headline=f"{fired}, which is {'no flood' if busy else 'not unusually many'}.",
        claims=claims,
        confidence=Confidence.MEDIUM if doubtful else Confidence.MEDIUM_HIGH if busy else Confidence.HIGH,
    )


RISK = Topic(
    "risk",
    orient,
    "Hits show what a rule caught, not whether it was fraud. Only a person decides a hold.",
    records.OF_RISK_HITS,
)


@RISK.elaborates
def aftermath(inquiry: Inquiry, hits: Hits) -> None:
    if not (flood := hits.flood):
        return
    report, spread = inquiry.report, flood.spread.data
    report.affected = Affected(count=spread.merchant_count, evidence_id=flood.spread.id, field="merchants")
    if spread.on_hold:
        held = f"{priced(spread.held_amount)} is on hold, in {wording.count(spread.on_hold, 'payment')}."
        report.money_at_stake = at_stake(spread.held_amount, cite(held, flood.spread))
    if clock.now() - flood.peak.ended_at > max(
        FLOOD_OVER_AFTER, 10 * (flood.peak.end - flood.peak.start) / flood.peak.hits
    ):
        report.recovery = cite(f"The flood ended by {wording.moment(flood.peak.ended_at)}.", hits.stats)
    else:
        report.recovery = cite("The flood may still be going on.", hits.stats)
