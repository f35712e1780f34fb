"""The gate: whether a proposed action may run. It reads nothing but its arguments."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from apps.core import wording
from apps.policy import bounds
from apps.policy.models import Agent, Mode
from apps.policy.rulings import Approval, Ground, Limits, Origin, Proposal, Ruling, Verdict

__all__ = ["Approval", "Ground", "Limits", "Origin", "Proposal", "Ruling", "Verdict", "decide"]

TIERS = ("T1", "T2", "T3", "T4")
UNATTENDED_TIERS: dict[str, tuple[str, ...]] = {Mode.AUTO_LOW_RISK: ("T1",), Mode.AUTO: ("T1", "T2")}
CLOCK_SKEW = timedelta(minutes=5)  # between the machine that took an approval and the one that asks


class Reason(NamedTuple):
    """`allows` is the most that can happen, for this reason alone."""

    allows: Verdict
    ground: Ground
    text: str


def decide(proposal: Proposal, limits: Limits) -> Ruling:
    if oddities := [Reason(Verdict.BLOCK, Ground.ODD_INPUT, text) for text in _oddities(proposal, limits)]:
        return _ruling(oddities, proposal.tier, limits.mode, limits)
    tier, of_tier = _effective_tier(proposal, limits)
    mode, of_mode = _effective_mode(proposal, limits)
    authority = _authority(proposal, limits, tier, mode)
    reasons = [*_stops(proposal, limits), *of_mode, authority, *of_tier, *_delays(proposal, limits)]
    if authority.allows is Verdict.EXECUTE and not proposal.approval:
        reasons += [
            Reason(Verdict.HOLD, Ground.MAINTENANCE, f"The maintenance window “{name}” holds back unattended actions.")
            for name in limits.windows
        ]
    return _ruling(reasons, tier, mode, limits)


def _ruling(reasons: list[Reason], tier: str, mode: str, limits: Limits) -> Ruling:
    verdicts, grounds, texts = zip(*sorted(reasons, key=lambda reason: list(Verdict).index(reason.allows)), strict=True)
    return Ruling(verdict=verdicts[0], tier=tier, mode=mode, reasons=texts, grounds=grounds, limits=limits)


def _oddities(proposal: Proposal, limits: Limits) -> list[str]:
    by_agent, confidence = proposal.origin == Origin.AGENT, proposal.confidence
    counts = [
        limits.incident_cap,
        limits.hourly_cap,
        limits.approval_minutes,
        limits.other_devices_in_incident,
        limits.other_devices_of_change,
        limits.other_devices_this_hour,
        limits.runs_this_hour,
        proposal.hourly_rate_limit or 0,
    ]
    must_hold = {
        f"There is no tier called {proposal.tier!r:.40}.": proposal.tier in TIERS,
        f"There is no mode called {limits.mode!r:.40}.": limits.mode in Mode.values,
        f"A proposal cannot come from {proposal.origin!r:.40}.": proposal.origin in list(Origin),
        f"There is no agent called {proposal.agent!r:.40}.": (
            proposal.agent in Agent.values or not (proposal.agent or by_agent)
        ),
        "The proposal does not say who made it.": by_agent or bool(proposal.proposer),
        "The confidence is not a number from 0 to 1.": not by_agent if confidence is None else 0 <= confidence <= 1,
        "A confidence floor is not a number from 0 to 1.": 0 <= limits.t1_floor <= 1 and 0 <= limits.t2_floor <= 1,
        "A count or a limit is negative.": min(counts) >= 0,
    }
    return [text for text, holds in must_hold.items() if not holds]


def _effective_tier(proposal: Proposal, limits: Limits) -> tuple[str, list[Reason]]:
    count = proposal.device_count
    if proposal.tier == "T4":
        return "T4", [Reason(Verdict.BLOCK, Ground.TIER, "T4 is for people alone: no approval lets a tool do it.")]
    incident_cap = min(limits.incident_cap, bounds.INCIDENT_CAP)
    fullest = ("for this incident", limits.other_devices_in_incident, incident_cap)
    if limits.other_devices_of_change > limits.other_devices_in_incident:
        fullest = (f"for {proposal.change.replace(':', ' ')} in a day", limits.other_devices_of_change, incident_cap)
    caps = [
        fullest,
        ("within an hour", limits.other_devices_this_hour, min(limits.hourly_cap, bounds.HOURLY_CAP)),
    ]
    passed = [
        f"It makes {wording.count(others + count, 'device')} {span}, past the cap of {cap}, so it is T3."
        for span, others, cap in caps
        if count and others + count > cap
    ]
    if passed:
        return "T3", [Reason(Verdict.EXECUTE, Ground.CAP, text) for text in passed]
    if proposal.tier == "T1" and count > 1:
        return "T2", [Reason(Verdict.EXECUTE, Ground.TIER, f"It touches {count} devices, so it is T2.")]
    return proposal.tier, []


def _effective_mode(proposal: Proposal, limits: Limits) -> tuple[str, list[Reason]]:
    """A mode is an agent's freedom, so it has no bearing on what people propose."""
    if proposal.origin != Origin.AGENT:
        return Mode.SUGGEST, []
    if limits.spent_budget:
        text = f"{proposal.agent} has spent its {limits.spent_budget}, which drops it to shadow mode."
        return Mode.SHADOW, [Reason(Verdict.SHADOW, Ground.BUDGET, text)]
    if limits.is_demoted and limits.mode in UNATTENDED_TIERS:
        text = f"{proposal.agent} is demoted to suggest mode for this kind of incident, after poor results."
        return Mode.SUGGEST, [Reason(Verdict.EXECUTE, Ground.DEMOTION, text)]
    return limits.mode, []


def _authority(proposal: Proposal, limits: Limits, tier: str, mode: str) -> Reason:
    """On whose word it would run: a supervisor's, or the agent's own."""
    if mode == Mode.SHADOW:
        return Reason(Verdict.SHADOW, Ground.MODE, f"{proposal.agent} is in shadow mode, so this is only recorded.")
    if proposal.approval:
        return _approval(proposal, proposal.approval, limits)
    if proposal.origin != Origin.AGENT:
        source = "over MCP" if proposal.origin == Origin.MCP else "by a person"
        return Reason(Verdict.AWAIT_APPROVAL, Ground.ORIGIN, f"An action proposed {source} always needs approval.")
    in_mode = f"In the mode “{Mode(mode).label}”, a {tier} action"
    if tier not in UNATTENDED_TIERS.get(mode, ()):
        return Reason(Verdict.AWAIT_APPROVAL, Ground.MODE, f"{in_mode} needs approval.")
    floor = max(limits.t1_floor, bounds.T1_FLOOR)
    if tier == "T2":  # never easier than T1, or touching more devices could free an action
        floor = max(floor, limits.t2_floor, bounds.T2_FLOOR)
    confidence = proposal.confidence or 0
    if confidence < floor:
        shown = f"{confidence:.2f}" if round(confidence, 2) < round(floor, 2) else confidence
        text = f"Confidence is {shown}, under the {floor:.2f} that a {tier} action needs to run unattended."
        return Reason(Verdict.AWAIT_APPROVAL, Ground.CONFIDENCE, text)
    text = f"{in_mode} may run unattended from confidence {floor:.2f}. It is {confidence:.2f}."
    return Reason(Verdict.EXECUTE, Ground.CONFIDENCE, text)


def _approval(proposal: Proposal, approval: Approval, limits: Limits) -> Reason:
    age = (approval.used_at or limits.now) - approval.given_at
    if approval.digest != proposal.digest:
        return Reason(Verdict.BLOCK, Ground.APPROVAL, "The approval was for other parameters or targets.")
    if not approval.approver or age < -CLOCK_SKEW:
        return Reason(Verdict.BLOCK, Ground.APPROVAL, "The approval names nobody, or is dated in the future.")
    if approval.approver.casefold() == proposal.proposer.casefold():
        return Reason(Verdict.AWAIT_APPROVAL, Ground.APPROVAL, "Whoever proposed an action cannot approve it.")
    if age.total_seconds() >= 60 * limits.approval_minutes:
        text = f"The approval expired after {wording.count(limits.approval_minutes, 'minute')}."
        return Reason(Verdict.AWAIT_APPROVAL, Ground.APPROVAL_EXPIRED, text)
    return Reason(Verdict.EXECUTE, Ground.APPROVAL, f"{approval.approver} approved these exact parameters and targets.")


def _stops(proposal: Proposal, limits: Limits) -> Iterator[Reason]:
    if limits.all_killed:
        yield Reason(Verdict.BLOCK, Ground.KILL_SWITCH, "The kill switch for all agents is on.")
    if limits.agent_killed:
        yield Reason(Verdict.BLOCK, Ground.KILL_SWITCH, f"The kill switch for {proposal.agent} is on.")
    if not limits.enabled and proposal.origin == Origin.AGENT:
        yield Reason(Verdict.BLOCK, Ground.DISABLED, f"{proposal.agent} is disabled in its policy.")
    if limits.breaker_is_open:
        text = (
            f"{proposal.tool} failed {bounds.FAILURES_TO_OPEN_A_BREAKER} times in a row on this kind of incident. "
            "Its breaker stays open until a supervisor resets it."
        )
        yield Reason(Verdict.ESCALATE, Ground.BREAKER, text)


def _delays(proposal: Proposal, limits: Limits) -> Iterator[Reason]:
    if proposal.needs_gateway and not limits.has_gateway:
        text = "There is no gateway (TMS_ACTIONS_URL), so it is a person who carries it out."
        yield Reason(Verdict.EXECUTE, Ground.NO_GATEWAY, text)
    if proposal.needs_broker and not limits.broker_is_healthy:
        yield Reason(Verdict.HOLD, Ground.BROKER, f"{proposal.tool} needs the MQTT broker, which is not healthy.")
    if proposal.hourly_rate_limit is not None and limits.runs_this_hour >= proposal.hourly_rate_limit:
        text = (
            f"One of its targets has had {wording.count(limits.runs_this_hour, 'such action')} in the last hour, "
            f"and its limit is {proposal.hourly_rate_limit}."
        )
        yield Reason(Verdict.HOLD, Ground.RATE_LIMIT, text)
