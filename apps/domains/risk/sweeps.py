"""Risk rules that fire far more than they usually do, and holds that nobody has decided."""

from datetime import datetime, timedelta

from apps.estate.facts import risk
from apps.estate.facts.risk import HitFilter, get_risk_rule_stats
from apps.sensors.conditions import Kind, SubjectType
from apps.sensors.sweeps.contract import Condition, Key, Look, Sweep


def _look_for_floods(look: Look) -> None:
    if not (busy := risk.busy_rules(look.now)):
        return
    only = busy[0][0] if len(busy) == 1 else None
    for rule in get_risk_rule_stats(HitFilter(start=look.now - risk.FLOOD_WINDOW, end=look.now, rule_id=only)).rules:
        if (
            (peak := rule.peak)
            and peak.chance < risk.CHANCE_TO_STAY
            and not look.has_passed(peak.ended_at + risk.FLOOD_OVER_AFTER)
        ):
            key = Key(Kind.HIT_FLOOD, str(rule.rule_id))
            look.keep([key])
            if peak.stands_out and peak.chance < risk.CERTAIN:
                data = {"name": rule.name, "hits": peak.hits, "usual": peak.usual_hits}
                look.find(Condition(key, SubjectType.RISK_RULE, peak.began_at, data))


def _look_at_holds(look: Look) -> None:
    known = [datetime.fromisoformat(standing.note) for standing in look.standing.values()]
    for rule_id, count, oldest_at in risk.aged_holds(look.now, min([look.now - risk.HOLD_LOOKBACK, *known])):
        key, data = Key(Kind.HOLDS_AGEING, str(rule_id)), {"count": count, "oldest_at": oldest_at}
        look.find(
            Condition(key, SubjectType.RISK_RULE, oldest_at + risk.HOLD_AGES_AFTER, data, note=oldest_at.isoformat())
        )
        if key in look.standing and look.standing[key].note != oldest_at.isoformat():
            look.notes[key] = oldest_at.isoformat()


FLOODS = Sweep("floods", timedelta(minutes=10), risk.busy_rules, _look_for_floods)
HOLDS = Sweep("holds", timedelta(minutes=10), risk.aged_holds, _look_at_holds)
