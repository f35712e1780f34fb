"""Risk rules, their hits on payments, and what the risk team did about them."""

from apps.estate import models as tables
from apps.simulator.recorder import Recorder
from apps.simulator.script import Fate, Payment, RuleChange, Script
from apps.simulator.traffic.sales import masked_card
from apps.simulator.world.calendar import DAY, HOUR, MINUTE
from apps.simulator.world.secrets import CARD_NUMBERS

HELD_RATE, UNMASKED_RATE = 0.08, 0.1


class RiskDesk:
    def __init__(self, script: Script, out: Recorder) -> None:
        self.script, self.out, self.world = script, out, script.world
        self.random, self.calendar = script.world.random("risk"), script.world.calendar

    def record_rules(self) -> None:
        changes = sorted(self.script.rule_changes, key=lambda change: change.at)
        for rule in self.world.risk_rules:
            own = [(change.at, change.after) for change in changes if change.rule is rule]
            at, limit = own[-1] if own else (self.calendar.at(-90), rule.threshold)
            self.out.add(tables.RiskRule, id=rule.id, name=rule.name, parameters={"limit": limit}, updated_at=at)
        for change in changes:
            audit_change(self.out, change)

    def flag(self, day: int, payments: list[Payment]) -> None:
        """Comes before settlement, which leaves out what is held."""
        random = self.random
        free = [
            payment
            for payment in payments
            if payment.fate is Fate.SETTLES and not (payment.is_scripted or payment.is_qr)
        ]
        random.shuffle(free)
        elapsed = min(1, (self.calendar.now - self.calendar.at(day)) / DAY)
        for rule in self.world.risk_rules:
            for _ in range(min(len(free), round(rule.hits_per_day * elapsed * random.uniform(0.55, 1.45)))):
                payment = free.pop()
                payment.flagged_by = rule
                if random.random() < HELD_RATE and not self.world.habits.is_tidy:
                    payment.fate = Fate.HELD
        for span, rule, hits in self.script.floods:
            if self.calendar.day_of(span.start) == day:
                for payment in [payment for payment in free if span.start <= payment.at < span.end][:hits]:
                    payment.flagged_by = rule
        for payment in payments:
            if payment.flagged_by and payment.fate is Fate.SETTLES and self._decided_at(payment) > self.calendar.now:
                payment.fate = Fate.HELD

    def _decided_at(self, payment: Payment) -> int:
        """Within three hours, so always before the next reconciliation."""
        return payment.at + 10 * MINUTE + int(payment.auth) % (170 * MINUTE)

    def record_hits(self, payments: list[Payment]) -> None:
        for payment in payments:
            if not (rule := payment.flagged_by):
                continue
            status = "Released"
            if payment.fate is Fate.HELD:
                is_old = payment.at < self.calendar.now - 6 * HOUR
                status = "Confirmed" if is_old and not payment.is_scripted and self.random.random() < 0.8 else "Hold"
            decided = None if status == "Hold" else self._decided_at(payment)
            is_unmasked = self.random.random() < UNMASKED_RATE or (payment.is_scripted and status == "Hold")
            card = self.random.choice(CARD_NUMBERS) if is_unmasked else masked_card(payment)
            hit_id = add_hit(self.out, rule.id, payment, card, status, decided)
            if decided:
                audit_decision(self.out, rule.id, hit_id, status, decided)


def add_hit(
    out: Recorder, rule_id: int, payment: Payment, card: str, status: str = "Hold", decided: int | None = None
) -> int:
    return out.add(
        tables.RiskHit,
        rule_id=rule_id,
        core_transaction_id=payment.core_id,
        merchant_mid=payment.terminal.merchant.mid,
        card_no=card,
        amount=payment.cents,
        status=status,
        hit_at=payment.at,
        decided_at=decided,
    )


def audit_decision(out: Recorder, rule_id: int, hit_id: int, status: str, at: int) -> None:
    _audit(out, rule_id, hit_id, f"hit_{status.lower()}", {"status": ["Hold", status]}, at)


def audit_change(out: Recorder, change: RuleChange) -> None:
    _audit(out, change.rule.id, None, "rule_updated", {"limit": [change.before, change.after]}, change.at)


def _audit(out: Recorder, rule_id: int, hit_id: int | None, action: str, detail: object, at: int) -> None:
    out.add(
        tables.RiskAuditLog,
        rule_id=rule_id,
        hit_id=hit_id,
        action=action,
        detail=detail,
        actor="fraud.desk",
        inserted_at=at,
    )
