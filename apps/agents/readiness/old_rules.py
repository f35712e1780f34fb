"""What the rule that an agent replaces did about the same incidents, as the estate shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil

from apps.agents.learning.trials import Tally
from apps.agents.models.decisions import Decision
from apps.agents.models.incidents import Finding
from apps.agents.turns.plans import PUSH_TOOLS, serials_in
from apps.core import clock, wording
from apps.estate.identity import having
from apps.estate.models import Push, Rollout
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

FOLLOWED_FOR = timedelta(days=1)
FEWEST_PUSHES, FEWEST_OUTAGES, FEWEST_EVENTS = 20, 20, 3
ALERTS_AFTER, ALERTS_EVERY = timedelta(minutes=10), timedelta(minutes=5)
HALTS = {"pause_rollout", "rollback_package"}


@dataclass
class Comparison:
    is_no_worse: bool | None  # None while it cannot be known
    finding: str
    did: dict[int, str] = field(default_factory=dict)  # what the old rule did, by decision


@dataclass(frozen=True)
class OldRule:
    words: str
    limitation: str
    compare: Callable[[list[Decision]], Comparison]  # given shadow decisions, newest first


def _findings(decisions: list[Decision], *conditions: Kind) -> dict[int, list[Finding]]:
    rows = Finding.objects.filter(condition__in=conditions) if conditions else Finding.objects.all()
    found: dict[int, list[Finding]] = {decision.incident_id: [] for decision in decisions}
    for finding in having(rows.defer("attributes"), "incident", found):
        found[finding.incident_id].append(finding)
    return found


def _steps(decision: Decision, tools: set[str]) -> list[dict[str, object]]:
    return [step["params"] for step in decision.proposed_actions if step["tool"] in tools and "set_aside" not in step]


def _pushes(decisions: list[Decision]) -> Comparison:
    """The TMS's next push to a terminal stands in for the one that the agent would have made."""
    findings, now = _findings(decisions), clock.now()
    every, chosen, did = Tally(), Tally(), {}
    until = dict.fromkeys(findings, now)
    for decision in decisions:
        own = [each for each in findings[decision.incident_id] if "template_id" in each.data]
        pushes = Push.objects.filter(
            template_id__in={each.data["template_id"] for each in own},
            inserted_at__gt=decision.created_at,
            inserted_at__lte=min(until[decision.incident_id], decision.created_at + FOLLOWED_FOR),
        ).order_by("inserted_at", "id")
        until[decision.incident_id] = decision.created_at
        rows = having(
            pushes.values_list("serial_number", "status"), "serial_number", (each.subject_ref for each in own)
        )
        made = Tally.counting(status == "acknowledged" for _, status in rows)
        wanted = {serial for params in _steps(decision, set(PUSH_TOOLS)) for serial in serials_in(params)}
        chosen += Tally.counting(
            status == "acknowledged" for serial, status in dict(rows[::-1]).items() if serial in wanted
        )
        every += made
        told = f"The TMS made {wording.count(made.total, 'push', 'pushes')}, with {made.hits:,} acknowledged."
        did[decision.pk] = told if made.total else "The TMS made no push."
    finding = (
        f"Of the TMS's pushes, {every} were acknowledged. Of those that the agent would have made too, {chosen} were."
    )
    if chosen.total < FEWEST_PUSHES:
        return Comparison(None, f"{finding} It takes {FEWEST_PUSHES} to compare.", did)
    return Comparison(chosen.rate >= every.rate, finding, did)


def _alerts(decisions: list[Decision]) -> Comparison:
    now = clock.now()
    alerts = {
        incident: sum(
            max(0, ceil(((each.cleared_at or now) - each.raised_at - ALERTS_AFTER) / ALERTS_EVERY)) for each in own
        )
        for incident, own in _findings(decisions, Kind.OFFLINE).items()
        if own
    }
    did = {each.pk: f"It would raise {wording.count(alerts.get(each.incident_id, 0), 'alert')}." for each in decisions}
    total = sum(alerts.values())
    finding = (
        f"The agent's {wording.count(len(alerts), 'outage')} would be {wording.count(total, 'alert')} by the old rule."
    )
    if len(alerts) < FEWEST_OUTAGES:
        return Comparison(None, f"{finding} It takes {FEWEST_OUTAGES} outages to compare.", did)
    return Comparison(len(alerts) <= total, finding, did)


def _rollouts(decisions: list[Decision]) -> Comparison:
    about = {
        incident: {each.data["rollout_id"] for each in own if each.data.get("rollout_id")}
        for incident, own in _findings(decisions).items()
    }
    statuses = dict(having(Rollout.objects.values_list("id", "status"), "id", set().union(*about.values())))
    would_halt = {params["rollout_id"] for decision in decisions for params in _steps(decision, HALTS)}
    caught = Tally.counting(
        number in would_halt for number, status in statuses.items() if status in ("paused", "rolled_back")
    )
    did = {
        decision.pk: " ".join(
            f"Rollout {number} is {statuses[number].replace('_', ' ')}."
            for number in sorted(about[decision.incident_id] & statuses.keys())
        )
        for decision in decisions
    }
    others = sum(statuses.get(number) == "completed" for number in would_halt)
    finding = f"The agent would have halted {caught} rollouts that people halted, and {others:,} that they let finish."
    if caught.total < FEWEST_EVENTS:
        return Comparison(None, f"{finding} It takes {FEWEST_EVENTS} halted rollouts to compare.", did)
    return Comparison(caught.hits == caught.total, finding, did)


def _mails(decisions: list[Decision]) -> Comparison:
    warned, did = Tally(), {}
    for incident, own in _findings(decisions, Kind.CHECKPOINT_AT_RISK, Kind.CHECKPOINT_MISSED).items():
        misses = [each for each in own if each.condition == Kind.CHECKPOINT_MISSED]
        warnings = [each for each in own if each.condition == Kind.CHECKPOINT_AT_RISK]
        warned += Tally.counting(
            any(each.qualifier == miss.qualifier and each.raised_at < miss.raised_at for each in warnings)
            for miss in misses
        )
        first = min((miss.raised_at for miss in misses), default=None)
        did[incident] = (
            f"It would mail at {wording.moment(first)}, after the miss." if first else "It would send no mail."
        )
    told = {decision.pk: did[decision.incident_id] for decision in decisions}
    finding = f"The agent warned before {warned} missed checkpoints. The old rule warns before none."
    if warned.total < FEWEST_EVENTS:
        return Comparison(None, f"{finding} It takes {FEWEST_EVENTS} misses to compare.", told)
    return Comparison(True, finding, told)


OLD_RULES: dict[str, OldRule] = {
    Agent.FLEET_HEALTH: OldRule(
        "Every 5 minutes, alert on each terminal that has been silent for 10.",
        "The alerts are worked out from how long terminals were silent. The agent tells of a lone terminal later than"
        " the old rule does, and what its commands would have mended cannot be known until they run.",
        _alerts,
    ),
    Agent.CONFIG_COMPLIANCE: OldRule(
        "Push again every 30 minutes while a version differs.",
        "The TMS's next push to a terminal stands in for the agent's. What a rebuild or a quarantine would have done"
        " cannot be known until one runs.",
        _pushes,
    ),
    Agent.ROLLOUT: OldRule(
        "A person watches each rollout.",
        "The TMS does not record when a rollout was halted, so nobody can say who would have been first.",
        _rollouts,
    ),
    Agent.SETTLEMENT: OldRule(
        "Send mail after a checkpoint is missed.",
        "Whether a retry would have saved a checkpoint cannot be known until one runs.",
        _mails,
    ),
}
