"""A rule's holds, each with the advice that the evidence bears, the most pressing first."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from apps.agents.turns.plans import WORTH, worth
from apps.core import clock, wording
from apps.estate.facts.money.currency import priced
from apps.estate.facts.risk import CONFIRMED, HOLD_AGES_AFTER, RELEASED, Hit, held_and_decided
from apps.investigations.report import Confidence, Report

MISTUNED, MERCHANT_PATTERN = "risk.rule_mistuned", "risk.merchant_pattern"
FRAUD, REVIEW, GENUINE = "likely_fraud", "needs_review", "likely_genuine"
ENOUGH_DECIDED = 3
LONGEST_HEADLINE = 400


@dataclass(frozen=True)
class Flood:
    report: Report
    start: datetime


@dataclass(frozen=True)
class Advice:
    hit: Hit
    advice: str
    reason: str
    confidence: float
    is_suspect: bool = False


class Ledger:
    def __init__(self, rule_id: int, since: datetime, flood: Flood | None) -> None:
        self.now, self.flood = clock.now(), flood
        self.held, decided = held_and_decided(rule_id, since)
        self.record = Counter(hit.status for hit in decided)
        self.flood_record = Counter(hit.status for hit in decided if self._is_of_flood(hit))
        self.bad_cards = {hit.card_no for hit in decided if hit.status == CONFIRMED and hit.card_no}

    def ranked(self) -> list[Advice]:
        """Suspected fraud leads. After that, the most money for the longest time."""
        due = [hit for hit in self.held if self._is_of_flood(hit) or self.now - hit.hit_at >= HOLD_AGES_AFTER]
        return sorted(map(self._advice, due), key=lambda each: (not each.is_suspect, -self._weight(each.hit)))

    def _weight(self, hit: Hit) -> float:
        return float(hit.amount or 1) * (1 + (self.now - hit.hit_at) / timedelta(days=1))

    def _is_of_flood(self, hit: Hit) -> bool:
        if not self.flood or hit.hit_at < self.flood.start:
            return False
        return self.flood.report.culprit.get("merchant_id", hit.merchant_mid) == hit.merchant_mid

    def _advice(self, hit: Hit) -> Advice:
        amount = f"{priced(hit.amount)} at " if hit.amount is not None else "At "
        facts = f"{amount}MID {hit.merchant_mid}, held since {wording.moment(hit.hit_at)}."
        if self.flood and self._is_of_flood(hit):
            advice, why, confidence = self._in_flood(self.flood.report)
        else:
            advice, confidence = REVIEW, WORTH[Confidence.HIGH]
            why = f"It is over a day old. {_told(self.record, 'recent hits of the rule')}"
        is_suspect = advice == FRAUD or hit.card_no in self.bad_cards
        if hit.card_no in self.bad_cards:  # masked numbers collide, so this is no proof
            why += " A card with the same visible digits was confirmed as fraud."
            advice = REVIEW if advice == GENUINE else advice
        return Advice(hit, advice, " ".join(f"{facts} {why}".split()), confidence, is_suspect)

    def _in_flood(self, report: Report) -> tuple[str, str, float]:
        """The desk's own decisions on the flood outweigh its shape: a burst at one shop may be a sale."""
        released, confirmed = self.flood_record[RELEASED], self.flood_record[CONFIRMED]
        is_fraud = report.cause == MERCHANT_PATTERN
        agree, differ = (confirmed, released) if is_fraud else (released, confirmed)
        why = f"{report.headline[:LONGEST_HEADLINE]} {_told(self.flood_record, 'hits of this flood')}"
        if report.confidence is Confidence.LOW or 3 * differ > agree + 1:
            return REVIEW, why, WORTH[Confidence.HIGH]
        ceiling = Confidence.HIGH if agree >= ENOUGH_DECIDED else Confidence.MEDIUM_HIGH
        return FRAUD if is_fraud else GENUINE, why, min(worth(report), WORTH[ceiling])


def _told(record: Counter[str], what: str) -> str:
    if not record:
        return ""
    return f"Of the decided {what}, {record[RELEASED]:,} were released and {record[CONFIRMED]:,} were fraud."
