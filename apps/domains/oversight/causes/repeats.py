"""Why a terminal was pushed to again: the TMS's log of pushes, set beside Tillwatch's own actions."""

from datetime import timedelta

from apps.core import clock, wording
from apps.domains.config.tools import get_push_history
from apps.domains.oversight.causes.accounts import Account, outcome_of, proposal_of
from apps.domains.oversight.tools.decisions import ActionRow, get_agent_actions
from apps.estate.facts.config.pushes import PushRow
from apps.investigations.evidence import Inquiry, cite
from apps.investigations.scope.subject import NeedsInput, Scope
from apps.investigations.topics import Answer

PUSH_TOOLS = "trigger_config_push,push_config_to_cohort"
SLACK = timedelta(minutes=1)
ANSWERS = {
    "acknowledged": "was acknowledged",
    "failed": "was refused",
    "sent": "got no answer",
    "pending": "was never sent",
}


def account_of_repeat(inquiry: Inquiry, serial: str, named: ActionRow | None) -> Account | Answer:
    """Of the push that `named` made, or else of the terminal's latest."""
    scope = inquiry.scope
    history = inquiry.read(get_push_history, serial_number=serial, config_type=scope.config_type)
    filed = inquiry.read(get_agent_actions, serial_number=serial, tools=PUSH_TOOLS, limit=100)
    pushes = history.data.pushes
    asked = [push for push in pushes if (_made(named, push) if named else _is_within(scope, push))]
    if not asked:
        headline = f"The TMS has logged no such push to {serial}."
        return Answer(headline=headline, claims=[cite(headline, history)])
    push = asked[0]
    before = next((each for each in pushes[pushes.index(push) + 1 :] if each.config_type == push.config_type), None)
    action = named or next((each for each in filed.data.actions if _made(each, push)), None)
    if (
        not action
        and filed.data.total > len(filed.data.actions)
        and push.inserted_at < filed.data.actions[-1].created_at
    ):
        raise NeedsInput("That push is too far back to match. Which action do you mean? Give its reference, as ACT-40.")
    told = [(each, cite(_in_words(each, serial), history)) for each in (push, before) if each]
    for each, claim in told:
        inquiry.mark(each.inserted_at, claim)
    claims = [claim for _, claim in told]
    if before is None:
        return Answer(
            headline=f"That was no repeat: it was the first {push.config_type} push to {serial}.", claims=claims
        )
    what = f"The push to {serial} at {wording.moment(push.inserted_at)}"
    culprit: dict[str, str | int] = {"serial_number": serial, "template_id": push.template_id}
    if action:
        claims += [proposal_of(action, filed), *outcome_of(action, filed)]
        culprit["action"] = action.ref
    else:
        source = f" The TMS logs it as triggered by “{push.triggered_by}”." if push.triggered_by else ""
        claims.append(cite(f"No action of Tillwatch's matches it.{source}", filed, history))
    by = action.proposer if action else "the TMS, not an agent"
    if before.template_id != push.template_id:
        headline = (
            f"{what} was no repeat: it carried a new target, {push.version}, after {before.version}. It came from {by}."
        )
        return Account("new_target_version", headline, claims, culprit)
    if not action:
        return Account("tms_repush", f"{what} came from the TMS itself, not from an agent.", claims, culprit)
    if not action.decision:
        return Account("person_proposed", f"{what} was proposed by {by}, not by an agent.", claims, culprit)
    if earlier := next((each for each in filed.data.actions if each.ref != action.ref and _made(each, before)), None):
        claims += outcome_of(earlier, filed)
    fate = ANSWERS.get(before.status, f"is {before.status}")
    headline = f"{by} pushed to {serial} again because it still lacked {push.version}: the push before {fate}."
    return Account("retry_after_no_effect", f"{headline} {action.rationale}".strip(), claims, culprit)


def _is_within(scope: Scope, push: PushRow) -> bool:
    return not (scope.start and scope.end) or scope.start <= push.inserted_at < scope.end


def _made(action: ActionRow, push: PushRow) -> bool:
    if not action.executed_at or action.template_id != push.template_id:
        return False
    return action.executed_at - SLACK <= push.inserted_at <= (action.finished_at or clock.now()) + SLACK


def _in_words(push: PushRow, serial: str) -> str:
    fate = ANSWERS.get(push.status, f"is {push.status}")
    return f"A push of {push.config_type} {push.version} to {serial} at {wording.moment(push.inserted_at)} {fate}."
