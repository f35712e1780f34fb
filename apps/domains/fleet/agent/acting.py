"""The fleet agent sends a command only to a terminal whose trouble is its own.

What many share goes to one owner, once.
"""

from datetime import timedelta

from apps.agents.models.decisions import Action
from apps.agents.models.incidents import About, Domain, Finding
from apps.agents.turns.assignments import Assignment, is_assignment
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, acts_for, worth
from apps.core import wording
from apps.domains.fleet.agent.conditions import COMMAND, MARK_OFFLINE
from apps.domains.fleet.agent.remedies import Remedies
from apps.domains.fleet.agent.restarts import reboot_to_apply
from apps.domains.rollouts.agent.watches import watch_of
from apps.estate.facts.cohorts import describe
from apps.estate.facts.fleet.outages import rollouts_of
from apps.estate.facts.fleet.silences import OUT_OF_USE_AFTER
from apps.investigations.report import Report
from apps.investigations.scope.subject import Scope
from apps.policy.models import Agent
from apps.sensors.conditions import Kind

BAD_CONFIG, BAD_RELEASE = "offline.bad_config", "offline.bad_release"
NETWORK, PLATFORM, SITE = "offline.network", "offline.platform", "offline.site"
SHARED = (BAD_CONFIG, BAD_RELEASE, NETWORK, PLATFORM, SITE)
OWN_HARDWARE = ("offline.battery", "offline.weak_signal")
SHOP_MENDS_ITSELF_WITHIN = timedelta(hours=4)
LEFT_BEHIND_AFTER = timedelta(hours=12)


@acts_for(Agent.FLEET_HEALTH)
def plan_fleet(context: TurnContext) -> Plan:
    plan, incident = Plan(), context.incident
    if is_assignment(incident):
        reboot_to_apply(context, plan)
        return plan
    absent = [each for each in context.findings if each.condition in (Kind.OFFLINE, Kind.FLAPPING)]
    if absent and incident.subject_type == About.TERMINAL:
        _for_one(context, plan, min(absent, key=lambda each: each.condition != Kind.FLAPPING))
    elif absent:
        _for_many(context, plan)
    skewed = [each for each in context.findings if each.condition == Kind.CLOCK_SKEW]
    if len(skewed) > context.policy.incident_cap:
        plan.escalate("So many clocks are wrong that their source of time is suspect. Check it before setting them.")
    else:
        for finding in skewed:
            Remedies(context, plan, finding).set_clock()
    plan.withdraw(_no_longer_planned(context, plan), "The terminal is no longer to be sent that.")
    if not plan.reasoning:
        plan.say("No terminal here is offline, flapping or on the wrong time.")
    return plan


def _no_longer_planned(context: TurnContext, plan: Plan) -> list[Action]:
    """A command stays in the plan until it is sent, so one that has left it is contradicted."""
    planned = [(step.tool, step.params) for step in plan.steps]
    faults = (Kind.OFFLINE, Kind.FLAPPING, Kind.CLOCK_SKEW)
    own = {
        (each.subject_ref, each.condition == Kind.CLOCK_SKEW) for each in context.findings if each.condition in faults
    }
    return [
        action
        for action in context.related
        if action.tool in (COMMAND, MARK_OFFLINE)
        and action.decision_id
        and not (action.executed_at or action.change)
        and (action.params["serial_number"], action.params.get("command") == "sync_clock") in own
        and (action.tool, action.params) not in planned
    ]


def _for_one(context: TurnContext, plan: Plan, finding: Finding) -> None:
    remedies = Remedies(context, plan, finding)
    if remedies.is_closed():
        plan.say("Its shop is closed, so it is sent nothing.")
        return
    if finding.condition == Kind.OFFLINE and context.now - finding.raised_at > OUT_OF_USE_AFTER:
        plan.say(f"It has been silent for over {wording.duration(OUT_OF_USE_AFTER)}, and may be out of use.")
        return
    report = context.diagnose()
    if report.cause in OWN_HARDWARE:
        remedies.call_field_ops(report.headline, worth(report))
    elif report.cause in SHARED and context.now - finding.raised_at < LEFT_BEHIND_AFTER:
        plan.say(f"{report.headline} A command to this terminal would not mend that.")
        _hand_over(plan, report)
    elif finding.condition == Kind.FLAPPING:
        remedies.follow_flapping()
    else:
        remedies.wake(report)


def _for_many(context: TurnContext, plan: Plan) -> None:
    report, incident = context.diagnose(), context.incident
    plan.say(f"{report.headline} No command is sent: what they share is at fault, and not each terminal.")
    if _hand_over(plan, report):
        return
    if report.cause == PLATFORM:
        plan.escalate("The whole fleet has dropped. Ask the owners of the broker and the TMS what failed.")
    elif report.cause == NETWORK:
        plan.escalate(f"Raise the outage of {describe(report.culprit)} with the carrier, or with field operations.")
    elif incident.subject_type != About.MERCHANT:
        plan.escalate("Many terminals have dropped together, and the estate does not show why.")
    elif context.now < (due := incident.started_at + SHOP_MENDS_ITSELF_WITHIN):
        plan.say("A shop's power or router usually comes back without help.")
        plan.wait(due)
    else:
        lasted = wording.duration(SHOP_MENDS_ITSELF_WITHIN)
        plan.escalate(f"The shop has been cut off for over {lasted}. Call the merchant about its power and network.")


def _hand_over(plan: Plan, report: Report) -> bool:
    """Whether another agent holds a tool for it."""
    if report.cause == BAD_CONFIG:
        template_id = int(report.culprit["template_id"])
        assignment = Assignment(
            agent=Agent.CONFIG_COMPLIANCE,
            domain=Domain.CONFIG,
            about=About.TEMPLATE,
            subject_id=template_id,
            title=f"Stop template {template_id}, which takes terminals offline",
            scope=Scope(kind="push", template_id=template_id),
        )
        plan.assignments.append(assignment)
    elif report.cause == BAD_RELEASE:
        package_id = int(report.culprit["package_id"])
        plan.assignments += [watch_of(rollout_id, package_id) for rollout_id in rollouts_of(package_id)]
    for assignment in plan.assignments:
        plan.say(f"{assignment.agent.label} holds the tool that stops it.")
    return bool(plan.assignments)
