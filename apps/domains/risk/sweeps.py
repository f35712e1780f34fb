"""Risk rules that fire far more than they usually do, and holds that nobody has decided."""

from datetime import datetime, timedelta

from django.db.models import Count, Min, QuerySet

from apps.estate.facts.risk import HitFilter, get_risk_rule_stats
from apps.estate.models import RiskHit, RiskRule
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep

WINDOW = timedelta(hours=12)
FEWEST_HITS = 6
FLOOD_CHANCE = 1e-5  # small, since every rule is tested again and again
CHANCE_TO_STAY = 1e-2
OVER_AFTER = timedelta(hours=3)
HOLD_AGES_AFTER = timedelta(days=1)
HOLD_LOOKBACK = timedelta(days=30)  # an older hold is followed only if it stands already


def _hits() -> QuerySet[RiskHit]:
    """No index starts with the time, so the rules are named."""
    return RiskHit.objects.filter(rule_id__in=list(RiskRule.objects.values_list("id", flat=True)))


def _busy_rules(now: datetime) -> list[tuple[int, int]]:
    counts = _hits().filter(hit_at__range=(now - WINDOW, now)).values_list("rule_id").annotate(hits=Count("id"))
    return sorted(counts.filter(hits__gte=FEWEST_HITS))


def _look_for_floods(look: Look) -> None:
    if not (busy := _busy_rules(look.now)):
        return
    only = busy[0][0] if len(busy) == 1 else None
    for rule in get_risk_rule_stats(HitFilter(start=look.now - WINDOW, end=look.now, rule_id=only)).rules:
        if (peak := rule.peak) and peak.chance < CHANCE_TO_STAY and not look.has_passed(peak.ended_at + OVER_AFTER):
            key = Key(Kind.HIT_FLOOD, str(rule.rule_id))
            look.keep([key])
            if peak.stands_out and peak.chance < FLOOD_CHANCE:
                data = {"name": rule.name, "hits": peak.hits, "usual": peak.usual_hits}
                look.find(Condition(key, SubjectType.RISK_RULE, peak.began_at, data))


def _aged_holds(now: datetime, since: datetime | None = None) -> list[tuple[int, int, datetime]]:
    holds = _hits().filter(status="Hold", hit_at__range=(since or now - HOLD_LOOKBACK, now - HOLD_AGES_AFTER))
    return sorted(holds.values_list("rule_id").annotate(Count("id"), Min("hit_at")))


def _look_at_holds(look: Look) -> None:
    known = [datetime.fromisoformat(standing.note) for standing in look.standing.values()]
    for rule_id, count, oldest_at in _aged_holds(look.now, min([look.now - HOLD_LOOKBACK, *known])):
        key, data = Key(Kind.HOLDS_AGEING, str(rule_id)), {"count": count, "oldest_at": oldest_at}
        look.find(Condition(key, SubjectType.RISK_RULE, oldest_at + HOLD_AGES_AFTER, data, note=oldest_at.isoformat()))
        if key in look.standing and look.standing[key].note != oldest_at.isoformat():
            look.notes[key] = oldest_at.isoformat()


FLOODS = Sweep("floods", timedelta(minutes=10), _busy_rules, _look_for_floods)
HOLDS = Sweep("holds", timedelta(minutes=10), _aged_holds, _look_at_holds)
