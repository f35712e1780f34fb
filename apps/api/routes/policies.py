from decimal import Decimal
from typing import Any, Literal

from ninja import Field, Schema
from pydantic import BaseModel, create_model

from apps.accounts.access import UserRequest
from apps.api.auth import require_overseer
from apps.api.inputs import Body, example, refuse_secrets
from apps.api.routing import Routes
from apps.llm.messages import Effort, Provider
from apps.policy.changes import SETTINGS, effect_of, update_policy
from apps.policy.models import Agent, Mode, Policy
from apps.policy.models.policies import Consult
from apps.policy.rulings import Verdict

router = Routes(tags=["policies"])


class AgentPolicy(Schema):
    agent: Agent
    environment: str
    enabled: bool
    mode: Mode
    t1_floor: float
    t2_floor: float
    incident_cap: int
    hourly_cap: int
    approval_minutes: int
    provider: Provider
    model: str
    effort: Effort | Literal[""]
    consult: Consult
    context_tokens: int
    rounds: int
    tool_calls: int
    model_rounds: int
    model_tool_calls: int
    model_seconds: int
    tokens: int
    daily_tokens: int
    monthly_cost_limit: Decimal | None
    daily_questions: int


class _Change(Body):
    model_config = example(mode="suggest", incident_cap=10)


def _optional(name: str) -> Any:
    column: Any = Policy._meta.get_field(name)
    return AgentPolicy.model_fields[name].annotation, Field(default_factory=lambda: None, description=column.help_text)


PolicyChange: Any = create_model(
    "PolicyChange", __base__=_Change, **{name: _optional(name) for name in sorted(SETTINGS)}
)


class VerdictTotal(BaseModel):
    verdict: Verdict
    before: int
    after: int


class ChangedRuling(Schema):
    tool: str = Field(validation_alias="proposal.tool")
    device_count: int = Field(validation_alias="proposal.device_count")
    before: Verdict = Field(validation_alias="before.verdict")
    after: Verdict = Field(validation_alias="after.verdict")
    reasons: list[str] = Field(validation_alias="after.reasons")


class PolicyEffect(Schema):
    replayed: int = Field(description="How many of the agent's recent proposals were put through the gate again.")
    totals: list[VerdictTotal]
    changed: list[ChangedRuling] = Field(description="Newest first.")


@router.get("/policies", response=list[AgentPolicy])
def list_policies(request: UserRequest) -> list[Policy]:
    """The policy in force for each agent, in this environment."""
    require_overseer(request)
    return [Policy.of(agent) for agent in Agent.values]


@router.get("/policies/{agent}", response=AgentPolicy)
def get_policy(request: UserRequest, agent: Agent) -> Policy:
    """The defaults, until a supervisor changes them."""
    require_overseer(request)
    return Policy.of(agent.value)


@router.patch("/policies/{agent}", response=AgentPolicy)
def change_policy(request: UserRequest, agent: Agent, change: PolicyChange) -> Policy:
    """Changes the settings that are given, at once. Ask for the change's effect first."""
    changes = change.model_dump(exclude_unset=True)
    refuse_secrets(request.user, **changes)
    return update_policy(request.user, agent.value, **changes)


@router.post("/policies/{agent}/effect", response=PolicyEffect)
def try_policy(request: UserRequest, agent: Agent, change: PolicyChange) -> dict[str, Any]:
    """What the change would have done to the agent's recent proposals. Nothing is saved."""
    policy = get_policy(request, agent)
    for name, value in change.model_dump(exclude_unset=True).items():
        setattr(policy, name, value)
    policy.full_clean()
    effect = effect_of(policy)
    totals = [VerdictTotal(verdict=verdict, before=before, after=after) for verdict, before, after in effect.totals]
    return {"replayed": len(effect.replays), "totals": totals, "changed": effect.changed}
