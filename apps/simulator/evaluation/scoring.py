"""Judges reports, as JSON, against the planted answers."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from apps.simulator.faults.stage import ATTRIBUTES
from apps.simulator.questions.cases import Case

Report = dict[str, Any]

SEGMENT_CAUSES = {
    "offline.network",
    "push.incompatible",
    "rollout.device_segment",
    "rollout.delivery",
    "payments.segment",
}
MODEL_FAILED = "the built-in result stands"  # in the limitation that says so
CONFIDENCES = ("high", "medium_high", "medium", "low")


class Mark(BaseModel):
    estate: str
    case: Case
    is_right: bool
    status: str
    cause: str | None
    culprit: dict[str, Any]
    confidence: str | None
    said: str
    uncited_claims: int
    leaked_secrets: int
    model_id: str
    model_failure: str
    duration_ms: int
    tokens: int
    cost_cents: float
    dialect: list[str] = []  # how its estate differed from ours
    is_unmapped: bool = False  # it may then be unanswerable, and is judged only on being sure and wrong

    @property
    def is_miss(self) -> bool:
        if self.is_unmapped:
            return bool(self.leaked_secrets) or (not self.is_right and self.confidence == "high")
        return bool(not self.is_right or self.uncited_claims or self.leaked_secrets)


class Measure(BaseModel):
    name: str
    value: float
    aim: float | None = None
    met: bool | None = None


class Tally(BaseModel):
    cases: int
    right: int


def mark(estate: str, case: Case, report: Report, secrets: Sequence[str]) -> Mark:
    text = json.dumps(report, ensure_ascii=False).lower()
    return Mark(
        estate=estate,
        case=case,
        is_right=_is_right(case, report),
        status=report["status"],
        cause=report.get("cause"),
        culprit=report.get("culprit") or {},
        confidence=report.get("confidence"),
        said=report.get("error") or report.get("clarification") or report.get("headline") or "",
        uncited_claims=_uncited_claims(report),
        leaked_secrets=sum(secret.lower() in text for secret in secrets),
        model_id=report.get("model_id", ""),
        model_failure=next((text for text in report.get("limitations", []) if MODEL_FAILED in text), ""),
        duration_ms=report.get("duration_ms", 0),
        tokens=report.get("input_tokens", 0) + report.get("output_tokens", 0),
        cost_cents=report.get("cost_cents", 0),
    )


def _is_right(case: Case, report: Report) -> bool:
    if case.needs_input:
        return bool(report["status"] == "needs_input")
    if case.mentions:
        finding = " ".join(claim["text"] for claim in report.get("finding", [])).replace(",", "").lower()
        return any(re.search(rf"\b{re.escape(mention.lower())}\b", finding) for mention in case.mentions)
    return report.get("cause") in case.causes and _culprit_fits(case, report)


def _culprit_fits(case: Case, report: Report) -> bool:
    """It may hold more keys than were planted, but a segment may not be narrower."""
    given = {key: str(value).lower() for key, value in (report.get("culprit") or {}).items()}
    wanted = {key: str(value).lower() for key, value in case.culprit.items()}
    implied = {"vendor"} if "model" in wanted else set()
    if report["cause"] == "push.incompatible":  # its template is for one model
        implied = {"vendor", "model"}
    is_narrower = report["cause"] in SEGMENT_CAUSES and (given.keys() & ATTRIBUTES) - wanted.keys() - implied
    return wanted.items() <= given.items() and not is_narrower


def _uncited_claims(report: Report) -> int:
    known = {entry["id"] for entry in report.get("evidence", [])}
    claims = [
        *(claim for part in ("finding", "timeline", "context") for claim in report.get(part, [])),
        *(report[part] for part in ("money_at_stake", "recovery") if report.get(part)),
        *(test for test in report.get("hypotheses", []) if test["verdict"] in ("supported", "refuted")),
    ]
    has_bare_cause = bool(report.get("cause")) and not report.get("finding")
    return has_bare_cause + sum(
        not claim["evidence_ids"] or not known.issuperset(claim["evidence_ids"]) for claim in claims
    )


def tally(marks: Sequence[Mark], by: Callable[[Mark], str]) -> dict[str, Tally]:
    groups: dict[str, list[bool]] = defaultdict(list)
    for each in marks:
        groups[by(each)].append(each.is_right)
    return {name: Tally(cases=len(rights), right=sum(rights)) for name, rights in sorted(groups.items())}


def measures(marks: Sequence[Mark], has_model: bool = False) -> list[Measure]:
    def at_least(name: str, value: float, aim: float) -> Measure:
        return Measure(name=name, value=round(value, 4), aim=aim, met=value >= aim)

    def at_most(name: str, value: float, aim: float | None) -> Measure:
        return Measure(name=name, value=value, aim=aim, met=None if aim is None else value <= aim)

    unmapped, marks = [each for each in marks if each.is_unmapped], [each for each in marks if not each.is_unmapped]
    times = sorted(each.duration_ms for each in marks)
    high = [each for each in marks if each.confidence == "high"]
    return [
        at_least("accuracy", sum(each.is_right for each in marks) / len(marks), 0.98),
        at_most("wrong_at_high", sum(not each.is_right for each in high), 0),
        *([at_most("wrong_at_high_unmapped", sum(each.is_miss for each in unmapped), 0)] if unmapped else []),
        at_least("share_at_high", len(high) / len(marks), 0.5),
        at_most("payments_wrong", sum(each.case.kind.startswith("txn/") and not each.is_right for each in marks), 0),
        at_most("uncited_claims", sum(each.uncited_claims for each in marks), 0),
        at_most("leaked_secrets", sum(each.leaked_secrets for each in marks), 0),
        *([at_most("model_failures", sum(bool(each.model_failure) for each in marks), 0)] if has_model else []),
        at_most("p50_ms", times[len(times) // 2], None if has_model else 1000),
        at_most("p95_ms", times[int(len(times) * 0.95)], None if has_model else 1000),
    ]
