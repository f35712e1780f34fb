"""What the records say, as one cause and the claims that show it."""

import re
from dataclasses import dataclass, field

from apps.core import wording
from apps.domains.oversight.tools.decisions import ActionRow, Actions, DecisionRow, Decisions
from apps.investigations.evidence import Evidence, cite
from apps.investigations.report import Claim, Culprit

# The gate keeps its reasons as sentences. Each cause is known by its words, and the first that fits decides.
GROUNDS = {
    "kill_switch": (r"kill switch|is disabled in its policy", "it was switched off"),
    "breaker": (r"Its breaker stays open", "its tool's breaker is open"),
    "shadow_mode": (r"shadow mode", "the agent was in shadow mode"),
    "held": (r"maintenance window|No action gateway|needs the MQTT broker|in the last hour, and", "it was held back"),
}
PAST_A_CAP = "past the cap of"


@dataclass
class Account:
    cause: str  # without `agent.`
    headline: str
    claims: list[Claim]
    culprit: Culprit = field(default_factory=dict)


def proposal_of(action: ActionRow, source: Evidence[Actions]) -> Claim:
    when = wording.moment(action.created_at)
    return cite(
        f"{action.proposer} proposed {action.ref} at {when}: {action.summary} {action.rationale}".strip(), source
    )


def outcome_of(action: ActionRow, source: Evidence[Actions]) -> list[Claim]:
    if not action.outcome:
        return []
    so_far = "" if action.outcome_is_conclusive or action.outcome == "unverifiable" else " so far"
    label = action.outcome.replace("_", " ")
    return [cite(f"The outcome of {action.ref}{so_far}: {label}. {action.outcome_detail}", source)]


def reasoning_of(decision: DecisionRow, source: Evidence[Decisions]) -> Claim:
    return cite(f"{decision.agent} gave this reasoning in {decision.ref}: “{decision.reasoning}”", source)


def account_of(action: ActionRow, source: Evidence[Actions]) -> Account:
    cause, headline = _why_it_ran(action) if action.executed_at else _why_not(action)
    said = dict.fromkeys([action.explanation, *action.reasons])
    claims = [
        cite(f"{action.ref} is {action.state.replace('_', ' ')}. {' '.join(said)}".strip(), source),
        proposal_of(action, source),
        *outcome_of(action, source),
    ]
    return Account(cause, headline, claims, {"action": action.ref})


def _why_it_ran(action: ActionRow) -> tuple[str, str]:
    if action.state in ("failed", "unknown", "blocked", "expired", "withdrawn"):
        return "failed", f"{action.ref} was started, and did not succeed. {action.explanation}"
    approval = f"{action.approver} approved it" if action.approver else "the gate let it run unattended"
    if not action.decision:
        return (
            "person_proposed",
            f"{action.ref} ran because {action.proposer}, not an agent, proposed it, and {approval}.",
        )
    return (
        "as_diagnosed",
        f"{action.agent} proposed {action.ref} in {action.decision}, and {approval}. {action.rationale}".strip(),
    )


def _why_not(action: ActionRow) -> tuple[str, str]:
    ref = action.ref
    if action.state == "rejected":
        return "rejected", f"{ref} did not run because {action.approver} rejected it."
    if action.state == "expired":
        return "expired", f"{ref} expired before it could run. {action.explanation}"
    if action.state == "withdrawn":
        return "withdrawn", f"{ref} was withdrawn before it could run. {action.explanation}"
    if action.state == "awaiting_person":
        return "held", f"{ref} has not run because no gateway can do it, and nobody has done it by hand yet."
    if action.state == "awaiting_approval":
        if cap := next((reason for reason in action.reasons if PAST_A_CAP in reason), None):
            return "cap", f"{ref} awaits a supervisor's approval, and is past a cap. {cap}"
        return "awaiting_approval", f"{ref} awaits a supervisor's approval. {action.explanation}"
    for cause, (words, why) in GROUNDS.items():
        if re.search(words, action.explanation):
            return cause, f"{ref} has not run because {why}. {action.explanation}"
    if action.state in ("proposed", "approved"):
        return "held", f"{ref} is queued, and has not run yet. {action.explanation}"
    return "blocked", f"{ref} was blocked. {action.explanation}"
