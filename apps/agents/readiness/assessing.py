"""Whether an agent has met the bar for promotion. It changes nothing: promotion is a supervisor's."""

from datetime import datetime
from statistics import fmean

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q
from pydantic import BaseModel, Field, computed_field

from apps.accounts.models import User
from apps.agents.learning.calibrating import band_of
from apps.agents.learning.trials import Tally, grouped, trials_of
from apps.agents.models.decisions import Decision
from apps.agents.models.outcomes import Feedback
from apps.agents.readiness.old_rules import Comparison, OldRule, old_rule_of
from apps.core import wording
from apps.estate.errors import SourceUnavailable, explaining_failures
from apps.policy.models import Agent, Mode, Policy

PROMOTABLE = [agent for agent in Agent if agent.acts]
DECISIONS_NEEDED = 200
JUDGED_RIGHT_NEEDED = 0.8
FEWEST_JUDGED = 50
MOST_COMPARED = 500


class Criterion(BaseModel):
    title: str
    is_met: bool | None = Field(description="null while it cannot be known")
    finding: str


class Band(BaseModel):
    confidence: float = Field(description="the mean, as the gate saw it")
    worked: int
    actions: int


class Beside(BaseModel):
    decision: str
    at: datetime
    old_rule_did: str


class Readiness(BaseModel):
    agent: str
    name: str
    mode: str
    decisions: int
    judged: int
    judged_right: int = Field(description="by everyone who judged it")
    criteria: list[Criterion]
    old_rule: str
    limitation: str
    calibration: list[Band]
    calibration_gap: float | None = Field(description="the mean distance between confidence and success, from 0 to 1")
    shadow_decisions: list[Beside]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_ready(self) -> bool:
        return all(criterion.is_met for criterion in self.criteria)


def readiness_of(agent: str, user: User | None = None) -> Readiness:
    """`agent` is one of PROMOTABLE. Raises PermissionDenied under a merchant scope."""
    if user and not (user.may_read and user.mids is None):
        raise PermissionDenied("Agents work on the whole estate, and your account is limited to some merchants.")
    decisions = Decision.objects.filter(agent=agent)
    count, right = decisions.count(), _judged_right(agent)
    slim = decisions.filter(mode=Mode.SHADOW).only("incident", "created_at", "proposed_actions")
    shadowed = list(slim.order_by("-pk")[:MOST_COMPARED])
    rule = old_rule_of(agent)
    comparison = _compare(rule, shadowed)
    bands = [
        Band(confidence=fmean(each.confidence for each in alike), worked=Tally.of(alike).hits, actions=len(alike))
        for _, alike in sorted(grouped(trials_of(agent), lambda trial: band_of(trial.confidence)).items())
    ]
    verified = sum(band.actions for band in bands)
    return Readiness(
        agent=agent,
        name=Agent(agent).label,
        mode=Policy.of(agent).mode,
        decisions=count,
        judged=right.total,
        judged_right=right.hits,
        criteria=[
            Criterion(
                title=f"{DECISIONS_NEEDED} decisions",
                is_met=count >= DECISIONS_NEEDED,
                finding=f"It has made {count:,}.",
            ),
            _verdicts(right),
            Criterion(title="No worse than the old rule", is_met=comparison.is_no_worse, finding=comparison.finding),
        ],
        old_rule=rule.words if rule else "",
        limitation=rule.limitation if rule else "",
        calibration=bands,
        calibration_gap=sum(abs(band.worked - band.confidence * band.actions) for band in bands) / verified
        if bands
        else None,
        shadow_decisions=[
            Beside(decision=each.ref, at=each.created_at, old_rule_did=comparison.did.get(each.pk, ""))
            for each in shadowed
        ],
    )


def _judged_right(agent: str) -> Tally:
    objections = Count("pk", filter=Q(verdict=Feedback.Verdict.WRONG))
    judged = Feedback.objects.filter(decision__agent=agent).values_list("decision").annotate(wrong=objections)
    return Tally.counting(not wrong for _, wrong in judged)


def _verdicts(right: Tally) -> Criterion:
    title = f"{wording.percent(JUDGED_RIGHT_NEEDED)} judged right"
    finding = f"{right} judged decisions were right." if right.total else "Nobody has judged a decision."
    if right.total < FEWEST_JUDGED:
        return Criterion(title=title, is_met=None, finding=f"{finding} It takes {FEWEST_JUDGED} verdicts to tell.")
    return Criterion(title=title, is_met=right.rate >= JUDGED_RIGHT_NEEDED, finding=finding)


def _compare(rule: OldRule | None, shadowed: list[Decision]) -> Comparison:
    if not rule:
        return Comparison(True, "It replaces no rule, so this does not apply.")
    if not shadowed:
        return Comparison(None, "It has made no decision in shadow mode, where the old rule runs beside it.")
    try:
        with explaining_failures():
            return rule.compare(shadowed)
    except SourceUnavailable as failure:
        return Comparison(None, str(failure))
