"""The estate at a glance, within the user's merchant scope. Each function raises SourceUnavailable."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import wraps
from typing import TypeVar

from django.core.cache import cache
from pydantic import BaseModel, Field

from apps.accounts.models import User
from apps.agents.models.incidents import Finding, digest
from apps.core import clock
from apps.domains.rollouts.tools import get_rollout_status
from apps.domains.settlement.kept import owed_in_all
from apps.domains.settlement.tools import get_settlement_timeline
from apps.estate.errors import explaining_failures
from apps.estate.facts.cohorts import Cohort
from apps.estate.facts.fleet.status import headcount, online_history
from apps.estate.facts.rollouts.progress import PackageStatus
from apps.estate.facts.rollouts.upgrades import unfinished_rollouts
from apps.estate.facts.settlement.runs import SettlementTimeline
from apps.estate.visibility import View, limited_to
from apps.investigations.models import scope_key
from apps.sensors.conditions import Kind
from apps.tools.boundary import Caller, read

FRESH_SECONDS = 20
STEP, STEPS = timedelta(minutes=10), 144
MOST_ROLLOUTS = 4
VIA = "overview"

Part = TypeVar("Part", bound=BaseModel)


def _shared_within_a_scope(compute: Callable[[User], Part]) -> Callable[[User], Part]:
    """A room full of open home pages reads the estate as often as one does."""

    @wraps(compute)
    def cached(user: User) -> Part:
        key = f"overview:{compute.__name__}:{digest(scope_key(user))}"
        part: Part | None = cache.get(key)
        if part is None:
            with limited_to(View(user.mids)), explaining_failures():
                part = compute(user)
            cache.set(key, part, FRESH_SECONDS)
        return part

    return cached


class Fleet(BaseModel):
    terminals: int
    history: list[tuple[datetime, int]] = Field(description="Terminals online over the last day, oldest first.")

    @property
    def online(self) -> int:
        return self.history[-1][1]

    @property
    def offline(self) -> int:
        return self.terminals - self.online

    @property
    def online_a_day_ago(self) -> int:
        return self.history[0][1]


@_shared_within_a_scope
def fleet(user: User) -> Fleet:
    terminals, offline = headcount(Cohort())
    history = [(at, min(max(online, 0), terminals)) for at, online in online_history(terminals - offline, STEP, STEPS)]
    return Fleet(terminals=terminals, history=history)


class Overdue(BaseModel):
    amount: str = Field(description="In words, with its currency.")
    merchants: int
    since: datetime | None = Field(description="When the oldest fell overdue.")
    unread: list[str] = Field(description="What could not be read, so that more may be owed.")


@_shared_within_a_scope
def owed(user: User) -> Overdue:
    money = owed_in_all()
    return Overdue(amount=money.told, merchants=money.merchant_count, since=money.since, unread=money.gaps)


class Rollouts(BaseModel):
    under_way: int = Field(description="Packages with a running or paused rollout.")
    newest: list[PackageStatus]


@_shared_within_a_scope
def rollouts(user: User) -> Rollouts:
    ids = list(dict.fromkeys(rollout.package_id for rollout in reversed(unfinished_rollouts())))
    readings = [read(get_rollout_status, {"package_id": pk}, Caller.of(user, VIA)) for pk in ids[:MOST_ROLLOUTS]]
    return Rollouts(under_way=len(ids), newest=[package for each in readings for package in each.result.packages])


class Morning(BaseModel):
    timeline: SettlementTimeline
    at_risk: list[str] = Field(description="Pending checkpoints that the settlement agent expects to be missed.")

    @property
    def missed(self) -> list[str]:
        return [step.checkpoint for step in self.timeline.checkpoints if step.state == "missed"]


@_shared_within_a_scope
def settlement_run(user: User) -> Morning:
    """This morning's run, which settles yesterday's payments."""
    day = clock.today() - timedelta(days=1)
    timeline = read(get_settlement_timeline, {"settlement_date": day}, Caller.of(user, VIA)).result
    warnings = Finding.objects.filter(condition=Kind.CHECKPOINT_AT_RISK, subject_ref=day.isoformat(), cleared_at=None)
    warned = set(warnings.values_list("qualifier", flat=True))
    pending = [step.checkpoint for step in timeline.checkpoints if step.state == "pending"]
    return Morning(timeline=timeline, at_risk=[name for name in pending if name in warned])
