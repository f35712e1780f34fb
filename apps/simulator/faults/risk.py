"""Risk rules that fire far more than usual."""

from collections.abc import Iterator
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, NoRoom, Stage
from apps.simulator.script import Flood, Payment, RuleChange, Span
from apps.simulator.traffic.sales import some_amount
from apps.simulator.world.calendar import HOUR, MINUTE
from apps.simulator.world.world import RiskRule

LEAST_HITS = 25


def _occasion(stage: Stage) -> tuple[RiskRule, int, Span]:
    if stage.world.habits.payments_per_day < 12 * LEAST_HITS:
        raise NoRoom
    rule, day = stage.take("rules", stage.world.risk_rules), stage.day("risk")
    return rule, day, Span(stage.calendar.at(day, stage.random.uniform(9, 12)), stage.calendar.at(day, 21))


def _hits(stage: Stage, rule: RiskRule) -> int:
    return max(LEAST_HITS, round(rule.hits_per_day * stage.random.uniform(5, 18)))


def _change(stage: Stage, rule: RiskRule, span: Span, to: int) -> None:
    """Made just before the span, and undone after it."""
    stage.script.rule_changes += [
        RuleChange(span.start - 5 * MINUTE, rule, rule.threshold, to),
        RuleChange(span.end + HOUR, rule, to, rule.threshold),
    ]


def mistuned(stage: Stage) -> Iterator[Incident]:
    rule, day, span = _occasion(stage)
    _change(stage, rule, span, rule.threshold // 4)
    stage.script.floods.append(Flood(span, rule, _hits(stage, rule)))
    yield Incident("risk/mistuned", "risk", ("risk.rule_mistuned",), {"rule_id": rule.id}, rule=rule, day=day)


def merchant_pattern(stage: Stage, has_coincidence: bool) -> Iterator[Incident]:
    rule, day, span = _occasion(stage)
    merchant, random = stage.merchant(lambda shop: len(shop.terminals) < 6), stage.random
    for _ in range(_hits(stage, rule)):
        terminal, at = random.choice(merchant.terminals), random.randrange(*span)
        if stage.script.is_online(terminal, at):
            card_bin = random.choice(stage.world.bins)
            stage.script.payments.append(
                Payment(terminal, at, some_amount(random), is_scripted=True, flagged_by=rule, bin=card_bin)
            )
    if has_coincidence:
        _change(stage, rule, span, rule.threshold + rule.threshold // 8)
    kind = f"risk/merchant{'+coincidence' * has_coincidence}"
    yield Incident(kind, "risk", ("risk.merchant_pattern",), {"merchant_id": merchant.mid}, rule=rule, day=day)


def unexplained(stage: Stage) -> Iterator[Incident]:
    rule, day, span = _occasion(stage)
    stage.script.floods.append(Flood(span, rule, _hits(stage, rule)))
    yield Incident("risk/unexplained", "risk", (UNDETERMINED,), rule=rule, day=day)


def usual_day(stage: Stage) -> Iterator[Incident]:
    rule, day, span = _occasion(stage)
    if has_coincidence := stage.random.random() < 0.5:
        _change(stage, rule, span, rule.threshold - rule.threshold // 8)
    yield Incident(
        f"risk/false_premise{'+coincidence' * has_coincidence}", "risk", (NOTHING_UNUSUAL,), rule=rule, day=day
    )


FAULTS: tuple[Fault, ...] = (
    mistuned,
    partial(merchant_pattern, has_coincidence=False),
    usual_day,
    unexplained,
    partial(merchant_pattern, has_coincidence=True),
)
