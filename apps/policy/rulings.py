"""What the gate is given and what it answers: plain data. Store it with `model_dump(mode="json")`.

Values are loosely typed on purpose. An odd one reaches the gate, which blocks the action and says why.
"""

import hashlib
import json
import math
from enum import StrEnum

from pydantic import AliasChoices, AwareDatetime, BaseModel, ConfigDict, Field, JsonValue, field_validator

from apps.policy import bounds


class Verdict(StrEnum):
    """From the strictest. Of all that the gate finds, the strictest decides."""

    BLOCK = "block"  # it must not run
    SHADOW = "shadow"  # recorded only
    ESCALATE = "escalate"  # a person must look into it
    AWAIT_APPROVAL = "await_approval"
    HOLD = "hold"  # not now; ask again later
    EXECUTE = "execute"

    @property
    def label(self) -> str:
        return "Shadow only" if self is Verdict.SHADOW else self.replace("_", " ").capitalize()


class Origin(StrEnum):
    AGENT = "agent"
    PERSON = "person"
    MCP = "mcp"


class Ground(StrEnum):
    """What a reason is about, for code and metrics."""

    ODD_INPUT = "odd_input"
    KILL_SWITCH = "kill_switch"
    DISABLED = "disabled"
    BUDGET = "budget"
    DEMOTION = "demotion"
    MODE = "mode"
    ORIGIN = "origin"
    TIER = "tier"
    CAP = "cap"
    CONFIDENCE = "confidence"
    APPROVAL = "approval"
    APPROVAL_EXPIRED = "approval_expired"
    BREAKER = "breaker"
    RATE_LIMIT = "rate_limit"
    BROKER = "broker"
    NO_GATEWAY = "no_gateway"
    MAINTENANCE = "maintenance"


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Approval(_Data):
    """A supervisor's. Whoever makes one has checked the role."""

    approver: str  # a username
    digest: str  # `Proposal.digest` of what the approver saw
    given_at: AwareDatetime
    used_at: AwareDatetime | None = None  # an action that began in time may take all its steps


class Proposal(_Data):
    agent: str  # may be blank for a person's
    tool: str
    tier: str  # "T1" to "T4", as the tool declares it for these targets
    params: dict[str, JsonValue] = {}
    devices: tuple[str, ...] = ()  # the serial numbers that it touches, which count against the caps
    targets: tuple[str, ...] = ()  # what else it acts on, such as "job:12"
    subjects: tuple[dict[str, JsonValue], ...] = ()  # the targets' `mid` and segment attributes, for windows
    confidence: float | None = None  # calibrated; a person's proposal needs none
    origin: str = Origin.AGENT
    proposer: str = ""  # a username, unless an agent proposes
    incident: str = ""
    # The incidents that it was split from or merged with, which share its cap. Sealed rows may use the second name.
    related: tuple[str, ...] = Field(default=(), validation_alias=AliasChoices("related", "kin"))
    change: str = ""  # the template or package that it delivers
    fingerprint_key: str = ""
    hourly_rate_limit: int | None = None  # runs of this tool for each device, or with no devices for each target
    rate_pool: tuple[str, ...] = ()  # other tools whose runs count against that limit
    needs_broker: bool = False
    needs_gateway: bool = True
    approval: Approval | None = None

    @field_validator("confidence")
    @classmethod
    def _storable(cls, confidence: float | None) -> float | None:
        """JSON has no NaN."""
        return confidence if confidence is not None and math.isfinite(confidence) else None

    @property
    def digest(self) -> str:
        """What an approval binds."""
        bound = [self.tool, self.params, sorted(set(self.devices)), sorted(set(self.targets))]
        return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()

    @property
    def device_count(self) -> int:
        return len(set(self.devices))


class Limits(_Data):
    """How things stand for one proposal, at one moment."""

    now: AwareDatetime
    mode: str = "shadow"
    enabled: bool = True
    t1_floor: float = bounds.T1_FLOOR
    t2_floor: float = bounds.T2_FLOOR
    incident_cap: int = bounds.INCIDENT_CAP
    hourly_cap: int = bounds.HOURLY_CAP
    approval_minutes: int = 60
    all_killed: bool = False
    agent_killed: bool = False
    spent_budget: str = ""  # which one, if any
    is_demoted: bool = False
    breaker_is_open: bool = False
    other_devices_in_incident: int = 0
    other_devices_of_change: int = 0  # in the last day
    other_devices_this_hour: int = 0
    runs_this_hour: int = 0  # of this tool, on the target that has had the most
    broker_is_healthy: bool = False
    has_gateway: bool = False
    windows: tuple[str, ...] = ()  # the names of the open ones that cover it


class Ruling(_Data):
    verdict: Verdict
    tier: str  # the effective one
    mode: str  # likewise
    reasons: tuple[str, ...]  # the deciding ones first
    grounds: tuple[Ground, ...]  # one for each reason
    limits: Limits
