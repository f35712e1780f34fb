"""Changing a policy, and seeing first what the change would have done."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError

from apps.accounts.models import User
from apps.policy.admission import has_gateway, limits_set_by
from apps.policy.gate import decide
from apps.policy.locking import hold_the_gate
from apps.policy.models import PastRuling, Policy
from apps.policy.rulings import Limits, Proposal, Ruling, Verdict
from apps.policy.shares import Share, shares_of, usage
from apps.policy.supervision import supervised_by

MOST_REPLAYED = 500
SETTINGS = {field.name for field in Policy._meta.fields} - {"id", "agent", "environment"}


@dataclass(frozen=True)
class Replay:
    proposal: Proposal
    before: Ruling
    after: Ruling


@dataclass(frozen=True)
class Effect:
    replays: list[Replay]  # the newest first

    @property
    def changed(self) -> list[Replay]:
        return [replay for replay in self.replays if replay.before.verdict != replay.after.verdict]

    @property
    def since(self) -> datetime:
        return self.replays[-1].after.limits.now

    @property
    def totals(self) -> list[tuple[Verdict, int, int]]:
        """How many get each verdict, before and after."""
        before = Counter(replay.before.verdict for replay in self.replays)
        after = Counter(replay.after.verdict for replay in self.replays)
        return [
            (verdict, before[verdict], after[verdict]) for verdict in reversed(Verdict) if verdict in before | after
        ]


def update_policy(user: User, agent: str, **changes: Any) -> Policy:
    """Change these settings of the agent's policy in this environment. Raises ValidationError."""
    with supervised_by(user):
        if unknown := changes.keys() - SETTINGS:
            raise ValidationError(dict.fromkeys(unknown, "A policy has no such setting."))
        hold_the_gate()  # before reading, so that two changes at once both take effect
        policy = Policy.of(agent)
        for name, value in changes.items():
            setattr(policy, name, value)
        return save_policy(user, policy)


def save_policy(user: User, policy: Policy) -> Policy:
    with supervised_by(user):
        policy.full_clean()
        policy.save()
    return policy


def effect_of(policy: Policy) -> Effect:
    """The agent's recent proposals, put through the gate under the policy in force and under this unsaved one."""
    recent = PastRuling.objects.filter(agent=policy.agent).order_by("-at", "-pk")[:MOST_REPLAYED]
    cases = [(Proposal.model_validate(row.proposal), Limits.model_validate(row.limits)) for row in recent][::-1]
    both = zip(cases, _replay(cases, Policy.of(policy.agent)), _replay(cases, policy), strict=True)
    return Effect([Replay(proposal, before, after) for (proposal, _), before, after in both][::-1])


def _replay(cases: list[tuple[Proposal, Limits]], policy: Policy) -> Iterator[Ruling]:
    """A shadowed action reserved nothing, so what would have run is counted against the caps along the way."""
    taken: list[Share] = []
    standing = limits_set_by(policy) | {"has_gateway": has_gateway()}
    for proposal, then in cases:
        used = {name: max(count, getattr(then, name)) for name, count in usage(proposal, taken, then.now).items()}
        ruling = decide(proposal, then.model_copy(update=standing | used))
        if ruling.verdict is Verdict.EXECUTE:
            taken += shares_of(proposal, then.now)
        yield ruling
