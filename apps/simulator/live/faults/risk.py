"""Floods of risk hits. Nothing that an agent may do ends one."""

from apps.simulator.live.faults.kinds import Scene, kind
from apps.simulator.script import Payment
from apps.simulator.traffic.sales import some_amount
from apps.simulator.world.world import RiskRule

LEAST_HITS = 25
MORNING = (9, 12)


def _rule(scene: Scene) -> tuple[RiskRule, int]:
    """And how many hits it gets in the flood."""
    rule = scene.luck.choice(scene.parts.run.world.risk_rules)
    scene.fault.culprit["rule_id"] = rule.id
    return rule, max(LEAST_HITS, round(rule.hits_per_day * scene.between(5, 18)))


@kind(0.3, MORNING)
def mistuned_rule(scene: Scene) -> None:
    """Someone tightens a risk rule, which then holds genuine payments of many merchants."""
    trade, (rule, hits) = scene.parts.trade, _rule(scene)

    def restore() -> None:
        trade.widened.pop(rule, None)
        trade.set_limit(rule, rule.threshold // 4, rule.threshold)

    trade.set_limit(rule, rule.threshold, rule.threshold // 4)
    trade.widened[rule] = 1.5 * hits / rule.hits_per_day  # two thirds of a day's trade falls in the flood
    scene.fault.undo.append(restore)
    scene.lasts(8, 12)


@kind(0.3, MORNING)
def fraud(scene: Scene) -> None:
    """Stolen cards are run through one merchant's terminals."""
    run, (rule, hits) = scene.parts.run, _rule(scene)
    merchant = scene.device(lambda device: len(device.terminal.merchant.terminals) < 6).terminal.merchant
    scene.fault.culprit["merchant_id"] = merchant.mid
    end = scene.lasts(3, 9, "itself")
    for _ in range(hits):
        terminal, at = scene.luck.choice(merchant.terminals), scene.luck.randrange(run.now + 1, end)
        card_bin = scene.luck.choice(run.world.bins)
        run.at(at, scene.parts.trade.pay, Payment(terminal, at, some_amount(scene.luck), flagged_by=rule, bin=card_bin))
