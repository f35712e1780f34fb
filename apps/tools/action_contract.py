"""What an action tool is: typed arguments, its limits, and a resolver that finds what it would really touch.

A tool never acts. Only the execution of a gated action calls the gateway.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cache
from inspect import cleandoc
from typing import Annotated, Any, Generic, Literal, TypeVar, get_type_hints

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from apps.core import manifests
from apps.core.redaction import redact, redact_text
from apps.estate import visibility
from apps.estate.errors import explaining_failures
from apps.estate.facts.receipts import Change, Deliveries
from apps.estate.facts.shapes import Arguments, Row
from apps.estate.identity import known_identifiers
from apps.tools.contract import Server

CLOCKS_DIFFER_BY = timedelta(minutes=1)


MOST_NAMED_DEVICES = 5000

Tier = Literal["T1", "T2", "T3"]
Scalar = str | int | float | bool | None


def _as_list(given: object) -> object:
    return given.replace(",", " ").split() if isinstance(given, str) else given


Serial = Annotated[str, Field(min_length=1, max_length=32)]
Serials = Annotated[
    list[Serial],
    Field(min_length=1, max_length=MOST_NAMED_DEVICES),
    BeforeValidator(_as_list),
    AfterValidator(lambda serials: sorted(set(serials))),
]


class ActionRefused(Exception):
    """It cannot be proposed or done. The message says why, and is fit to show."""


class Radius(StrEnum):
    DEVICE = "one device"
    NAMED_DEVICES = "the devices that it names"
    FOUND_DEVICES = "every device of a group or a rollout"
    RECORD = "one record of the TMS, and no device"
    PLATFORM = "the TMS's own process"
    PORTAL = "Tillwatch alone"


@dataclass(frozen=True)
class RateLimit:
    """For each device, or for each subject if the tool touches no device. Tools that name one `pool` share it."""

    an_hour: int
    pool: str = ""


class Targets(Row):
    """What an action would really touch. An approval binds all of it."""

    summary: str = Field(description="The action in one sentence, for whoever approves it.")
    subjects: list[str] = Field(description="Each as `kind:ref`. An agent's incident must be about all of them.")
    serial_numbers: list[str] = Field(default=[], description="The devices that count against the caps.")
    tier: Tier | None = Field(default=None, description="Where these targets make it higher than the tool's own.")


def subject(kind: str, ref: object) -> str:
    return f"{kind}:{ref}"


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Inverse:
    """`tool` with the same arguments, but for `former`, which takes the value that the action replaced."""

    tool: str
    former: str = ""


@dataclass(frozen=True, kw_only=True)
class ActionTool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    resolver: Callable[[A], Targets]
    server: Server
    tier: Tier
    agents: tuple[str, ...]
    radius: Radius
    rate_limit: RateLimit
    needs_broker: bool = False
    needs_incident: bool = False  # it acts on a fingerprint
    inverse: Inverse | None = None
    delivers: Callable[[A], Change | None] | None = None  # what it sends goes in steps, and has a cap of its own
    sets_off: Callable[[A], Deliveries] | None = None  # what the TMS then sends all at once, so it must fit one step
    stops: tuple[str, ...] = ()  # the tools that it contradicts, on its own subject

    @property
    def is_local(self) -> bool:
        return self.radius is Radius.PORTAL

    def parse(self, given: Mapping[str, Any]) -> A:
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, each['loc']))[:60]}: {each['msg']}" for each in error.errors()[:5]]
            raise ActionRefused(
                redact_text(f"{self.name} cannot take these arguments: {'; '.join(problems)}.")
            ) from None

    def change_in(self, params: Mapping[str, Any]) -> Change | None:
        with explaining_failures():
            return self.delivers(self.parse(params)) if self.delivers else None

    def set_off_by(self, params: Mapping[str, Any]) -> Deliveries:
        with explaining_failures():
            return self.sets_off(self.parse(params)) if self.sets_off else {}

    def checked_params(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Complete, canonical and redacted: what is stored, approved and sent."""
        return dict(redact(self.parse(given).model_dump(mode="json"), known_identifiers))

    def resolve(self, params: Mapping[str, Any]) -> Targets:
        """Within the current merchant scope. Raises ActionRefused or SourceUnavailable."""
        if visibility.is_limited() and self.radius not in (Radius.DEVICE, Radius.NAMED_DEVICES):
            raise visibility.OutOfScope
        try:
            with explaining_failures():
                targets = self.resolver(self.parse(params))
        except ActionRefused as refusal:
            raise ActionRefused(redact(str(refusal), known_identifiers)) from None
        return targets.model_copy(update={"summary": redact(targets.summary, known_identifiers)})


def action_tool(
    server: Server,
    tier: Tier,
    *agents: str,
    radius: Radius,
    rate_limit: RateLimit,
    needs_broker: bool = False,
    needs_incident: bool = False,
    inverse: Inverse | None = None,
    delivers: Callable[[Any], Change | None] | None = None,
    sets_off: Callable[[Any], Deliveries] | None = None,
    stops: tuple[str, ...] = (),
) -> Callable[[Callable[[A], Targets]], ActionTool[A]]:
    """Make a tool of the function that resolves its targets. The docstring says what the action does."""

    def register(resolver: Callable[[A], Targets]) -> ActionTool[A]:
        arguments, _ = get_type_hints(resolver).values()
        return ActionTool(
            name=resolver.__name__,
            description=cleandoc(resolver.__doc__ or ""),
            arguments=arguments,
            resolver=resolver,
            server=server,
            tier=tier,
            agents=agents,
            radius=radius,
            rate_limit=rate_limit,
            needs_broker=needs_broker,
            needs_incident=needs_incident,
            inverse=inverse,
            delivers=delivers,
            sets_off=sets_off,
            stops=stops,
        )

    return register


@cache
def all_action_tools() -> dict[str, ActionTool[Any]]:
    return dict(sorted(manifests.by_name(manifests.declared("actions", ActionTool)).items()))


def tools_of(agent: str) -> dict[str, ActionTool[Any]]:
    return {name: tool for name, tool in all_action_tools().items() if agent in tool.agents}


def tool_named(name: str) -> ActionTool[Any]:
    if tool := all_action_tools().get(name):
        return tool
    raise ActionRefused(redact_text(f"There is no action tool called {name[:60]!r}."))
