"""Why an agent did something, or did not. The answer is on record, so the work is in finding the right record."""

from dataclasses import dataclass
from datetime import timedelta

from apps.core import wording
from apps.domains.oversight.causes.accounts import Account, account_of, reasoning_of
from apps.domains.oversight.causes.repeats import PUSH_TOOLS, account_of_repeat
from apps.domains.oversight.causes.subjects import Asked, what_is_asked
from apps.domains.oversight.tools.decisions import (
    ActionRow,
    Actions,
    get_agent_actions,
    get_agent_decisions,
    get_outcome_stats,
)
from apps.domains.oversight.tools.incidents import get_incident
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.topics import Answer, Refuted, Situation, Supported, Topic, Verdict

DEFAULT_WINDOW = timedelta(days=7)
COUNTED = ("resolved", "partial", "no_effect", "worsened", "unverifiable", "too_early")
CAUSES = {
    "retry_after_no_effect": "The agent pushed again because the push before had no effect",
    "new_target_version": "The push carried a new target version",
    "tms_repush": "The TMS pushed again by itself",
    "person_proposed": "A person proposed it",
    "as_diagnosed": "The agent acted on its diagnosis",
    "failed": "The action was started, and did not succeed",
    "shadow_mode": "The agent was in shadow mode",
    "kill_switch": "A kill switch, or its policy, had switched the agent off",
    "breaker": "The tool's breaker was open",
    "cap": "The action was past a cap on devices",
    "awaiting_approval": "The action awaits approval",
    "rejected": "A supervisor rejected it",
    "expired": "It expired before it could run",
    "withdrawn": "It was withdrawn, since its reason no longer held",
    "held": "It is queued, or held by a window, a rate limit, the broker or the gateway",
    "blocked": "It was blocked for another reason",
    "chose_not_to_act": "The agent decided to wait, or to call a person",
    "no_decision": "The agent made no decision on it",
}


@dataclass(kw_only=True)
class Record(Situation):
    account: Account


def orient(inquiry: Inquiry) -> Record | Answer:
    asked, serial = what_is_asked(inquiry.report.question), inquiry.scope.serial_number
    if asked.is_about_results:
        return _results(inquiry, asked)
    if asked.is_about_decisions and not serial:
        return _decisions(inquiry, asked)
    filed = inquiry.read(
        get_agent_actions,
        ref=asked.ref,
        agent=None if asked.ref else asked.agent,
        serial_number=serial,
        tools=PUSH_TOOLS if asked.is_about_a_push and not asked.ref else None,
        states=None if asked.ref else asked.states,
        limit=100,
    )
    action, is_a_guess = _action_meant(inquiry, asked, filed)
    is_a_push = action.tool in PUSH_TOOLS.split(",") and bool(action.executed_at) if action else asked.is_about_a_push
    found: Account | Answer
    if asked.is_about_a_repeat and is_a_push and serial:
        is_a_guess = False
        found = account_of_repeat(inquiry, serial, action if asked.ref else None)
    elif asked.is_about_a_repeat and is_a_push and action:
        if action.device_count > 1:
            is_a_guess = True
            inquiry.admit(
                f"{action.ref} has several terminals, and this follows the first. Name one for its own story."
            )
        found = account_of_repeat(inquiry, action.serial_numbers[0], action)
    elif action:
        found = account_of(action, filed)
    else:
        found = _without_an_action(inquiry, asked, filed)
    if isinstance(found, Answer):
        return found
    if action and action.decision and found.culprit.get("action") == action.ref:
        decided = inquiry.read(get_agent_decisions, ref=action.decision)
        found.claims.append(reasoning_of(decided.data.decisions[0], decided))
    if filed.data.total > 1:
        inquiry.mention(cite(f"In all, there are {filed.data.summary()}", filed))
    return Record(claims=[], account=found, confidence=Confidence.MEDIUM_HIGH if is_a_guess else Confidence.HIGH)


def _action_meant(inquiry: Inquiry, asked: Asked, filed: Evidence[Actions]) -> tuple[ActionRow | None, bool]:
    """With whether another could have been meant."""
    actions, scope = filed.data.actions, inquiry.scope
    if scope.start and scope.end and not asked.ref:
        actions = [each for each in actions if scope.start <= each.created_at < scope.end]
        if not actions and filed.data.total > len(filed.data.actions):
            raise NeedsInput("Which action or incident do you mean? Give its reference, as ACT-40 or INC-12.")
    fitting = [each for each in actions if bool(each.executed_at) != asked.is_about_inaction] or actions
    if asked.states:
        fitting = [each for each in fitting if each.state == asked.states.partition(",")[0]] or fitting
    if len(fitting) > 1:
        scope.assumptions.append(f"Several actions fit, so this is about the latest, {fitting[0].ref}.")
    return next(iter(fitting), None), len(fitting) > 1


def _without_an_action(inquiry: Inquiry, asked: Asked, filed: Evidence[Actions]) -> Account | Answer:
    if not asked.ref:
        if inquiry.scope.serial_number and asked.is_about_inaction:
            raise NeedsInput(
                "No such action was proposed for that terminal. Which incident is it in? Give it as INC-12."
            )
        headline = "Tillwatch has no record of such an action."
        if asked.is_about_a_push:
            headline += " The TMS also pushes by itself: name the terminal to see who pushed to it."
        return Answer(headline=headline, claims=[cite("No action that fits the question was proposed.", filed)])
    decided = inquiry.read(get_agent_decisions, ref=asked.ref)
    none_filed = cite(f"No {'such ' * bool(inquiry.scope.serial_number)}action was proposed for {asked.ref}.", filed)
    if decision := next(iter(decided.data.decisions), None):
        headline = f"{decision.agent} decided on no such action in {decision.ref}. {decision.reasoning}".strip()
        return Account(
            "chose_not_to_act", headline, [reasoning_of(decision, decided), none_filed], {"decision": decision.ref}
        )
    seen = inquiry.read(get_incident, ref=asked.ref) if asked.ref.startswith("INC") else None
    if not (seen and (incident := seen.data.incident)):
        raise NeedsInput(f"Nothing here has the reference {asked.ref}. Could you check it?")
    if incident.merged_into:
        headline = f"{incident.ref} was merged into {incident.merged_into} before any decision. Ask about that one."
    elif incident.resolved_at:
        headline = f"{incident.ref} was resolved before {incident.agent} decided anything."
    else:
        headline = f"{incident.agent} has made no decision on {incident.ref} yet."
        inquiry.admit("The record does not say why: the agent may be disabled, or its turn may still be to come.")
    notes = [cite(event.text, seen) for event in seen.data.timeline if event.kind == "note"]
    return Account(
        "no_decision", headline, [cite(headline, seen, decided), none_filed, *notes[-1:]], {"incident": incident.ref}
    )


def _decisions(inquiry: Inquiry, asked: Asked) -> Answer:
    start, end = inquiry.window(DEFAULT_WINDOW)
    decided = inquiry.read(get_agent_decisions, agent=asked.agent, start=start, end=end)
    made = wording.count(decided.data.total, "decision") if decided.data.total else "no decision"
    headline = f"{asked.agent or 'The agents'} made {made} {wording.period(start, end)}."
    claims = [reasoning_of(decision, decided) for decision in decided.data.decisions]
    if decided.data.total > len(claims):
        inquiry.admit(f"Only the latest {len(claims)} are told here. Each incident's page has all of its own.")
    return Answer(headline=headline, claims=[cite(headline, decided), *claims])


def _results(inquiry: Inquiry, asked: Asked) -> Answer:
    start, end = inquiry.window(DEFAULT_WINDOW)
    stats = inquiry.read(get_outcome_stats, start=start, end=end, agent=asked.agent)
    whose = f"of {asked.agent}'s " if asked.agent else ""
    headline = f"No action {whose}ran {wording.period(start, end)}."
    if stats.data.executed:
        ran = wording.count(stats.data.executed, "action")
        headline = f"Of {ran} {whose}that ran {wording.period(start, end)}, {stats.data.resolved:,} fully worked."
    claims = [cite(headline, stats)]
    for row in stats.data.tools:
        parts = (f"{getattr(row, name):,} {name.replace('_', ' ')}" for name in COUNTED if getattr(row, name))
        claims.append(cite(f"{row.agent}, {row.tool}: {wording.listed(parts)}.", stats))
    return Answer(headline=headline, claims=claims)


agent = Topic(
    "agent",
    orient,
    "This is what Tillwatch recorded at the time. It tells why an agent decided as it did, not whether it was right.",
)


def _declare(cause: str, statement: str, rank: int) -> None:
    @agent.cause(f"agent.{cause}", f"{statement}.", rank=rank)
    def test(inquiry: Inquiry, record: Record) -> Verdict:
        account = record.account
        if account.cause == cause:
            return Supported(headline=account.headline, claims=account.claims, culprit=account.culprit)
        cited = sorted({number for claim in account.claims for number in claim.evidence_ids})
        text = f"The record gives another deciding reason. {CAUSES[account.cause]}."
        return Refuted(account.claims[0].model_copy(update={"text": text, "evidence_ids": cited}))


for place, (name, words) in enumerate(CAUSES.items()):
    _declare(name, words, place)
