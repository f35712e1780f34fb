"""The TMS's own repeated pushes, beside what the agent would have pushed."""

from apps.agents.actions.calls import PUSH_TOOLS, serials_in
from apps.agents.learning.trials import Tally
from apps.agents.models.decisions import Decision
from apps.agents.readiness.old_rules import Comparison, OldRule, findings_of, steps_of
from apps.core import clock, wording
from apps.estate.facts.config.tries import FOLLOWED_FOR, tries_of
from apps.policy.models import Agent

FEWEST_PUSHES = 20


def _pushes(decisions: list[Decision]) -> Comparison:
    """The TMS's next push to a terminal stands in for the one that the agent would have made."""
    findings, now = findings_of(decisions), clock.now()
    every, chosen, did = Tally(), Tally(), {}
    until = dict.fromkeys(findings, now)
    for decision in decisions:
        own = [each for each in findings[decision.incident_id] if "template_id" in each.data]
        end = min(until[decision.incident_id], decision.created_at + FOLLOWED_FOR)
        pushes = tries_of(
            {each.data["template_id"] for each in own}, (each.subject_ref for each in own), decision.created_at, end
        )
        rows = [(push.serial_number, push.status) for push in pushes if push.inserted_at > decision.created_at]
        until[decision.incident_id] = decision.created_at
        made = Tally.counting(status == "acknowledged" for _, status in rows)
        wanted = {serial for params in steps_of(decision, set(PUSH_TOOLS)) for serial in serials_in(params)}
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


OLD_RULE = OldRule(
    Agent.CONFIG_COMPLIANCE,
    "Push again every 30 minutes while a version differs.",
    "The TMS's next push to a terminal stands in for the agent's. What a rebuild or a quarantine would have done"
    " cannot be known until one runs.",
    _pushes,
)
