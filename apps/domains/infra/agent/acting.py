"""The infrastructure agent gives the TMS first aid, and tells people what is coming. It has no tool for the switch."""

from datetime import datetime, timedelta

from apps.agents.models.incidents import Finding, Severity
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import WORTH, Plan, Step, acts_for
from apps.core import wording
from apps.domains.infra.actions import set_log_level, set_scrape_interval, trigger_gc
from apps.domains.infra.agent.collecting import SETTLES_IN, collections_since, time_bought
from apps.domains.infra.agent.restoring import KEPT_FOR, is_changed
from apps.domains.infra.causes.causes import CANDIDATES, Candidate
from apps.domains.infra.causes.faults import Fault, sentence, subject_of
from apps.domains.infra.tools import InfraHealth, get_infra_health
from apps.investigations.report import Confidence, Report
from apps.policy.models import Agent
from apps.sensors.alerts.episodes import Episode
from apps.sensors.conditions import Kind
from apps.sensors.prometheus import signals

BY_SIGNAL = {candidate.signal: candidate for candidate in CANDIDATES}
WORTH_COLLECTING = timedelta(minutes=30)  # of the leak, given back
COLLECTIONS_REMEMBERED_FOR = timedelta(hours=12)
LOOK_AGAIN = timedelta(minutes=15)


@acts_for(Agent.INFRA)
def plan_first_aid(context: TurnContext) -> Plan:
    if context.incident.condition in (Kind.SOURCE_STALE, Kind.SOURCE_UNSOUND):
        return _call_its_owner(context)
    plan, report = Plan(), context.diagnose()
    faults = _own_faults(context, report)
    for fault in faults:
        plan.hypothesis = plan.hypothesis or _candidate(fault.signal.name).cause
        plan.say(fault.headline())
        plan.wait(context.now + LOOK_AGAIN)
        if fault.signal.name == signals.MEMORY:
            _relieve_memory(context, plan, fault)
            continue
        plan.escalate(f"{_outlook(context, fault)} {_candidate(fault.signal.name).advice}")
        if fault.signal.name == signals.RUN_QUEUE:  # more logging would only add to its load
            _look_closer(context, plan, set_scrape_interval.name, {"seconds": 5}, "to show when the load comes")
    for finding in context.findings:
        if not any(_is_of(fault, finding) for fault in faults):
            _see_to_unexplained(context, plan, finding, report)
    return plan


def _call_its_owner(context: TurnContext) -> Plan:
    """No action mends a source of data, and none may rest on it."""
    plan = Plan(evidence=[finding.data["text"] for finding in context.findings])
    plan.escalate(f"{context.incident.title}. Run estate_check, and mend the mapping or the replication.")
    return plan


def _candidate(signal: str) -> Candidate:
    return BY_SIGNAL.get(signal, BY_SIGNAL[None])


def _see_to_unexplained(context: TurnContext, plan: Plan, finding: Finding, report: Report) -> None:
    """No gauge shows a fault behind it at this moment."""
    if finding.condition == Kind.TREND:
        candidate = _candidate(finding.data.get("signal", ""))
        plan.hypothesis = plan.hypothesis or candidate.cause
        plan.wait(context.now + LOOK_AGAIN)
        if candidate.first_aid:
            plan.say("No rise towards the limit shows at present. Keep watching.")
        else:
            plan.escalate(f"{_forecast(finding)} {candidate.advice}")
    elif finding.condition == Kind.QUEUE_BACKLOG:
        plan.escalate(f"The TMS's {finding.subject_ref} queue is not moving. Have its workers restarted.")
    elif finding.condition == Kind.ALERT and context.incident.is_at_least(Severity.MEDIUM):
        plan.escalate("No watched metric shows a fault behind this alert at present, so its owner must look.")
    else:
        plan.say(report.headline)


def _own_faults(context: TurnContext, report: Report) -> list[Fault]:
    """Those that still last. A report tells of every server, and each incident answers for its own."""
    results = [entry.result for entry in report.evidence if entry.tool == get_infra_health.name]
    if not results or "readings" not in results[0]:
        return []
    health = InfraHealth.model_validate(results[0])
    watched = {signal.name: signal for signal in health.signals}
    faults = [Fault(watched[each.signal], each) for each in health.readings if each.trend or each.episodes]
    return [fault for fault in faults if not fault.is_over and any(_is_of(fault, each) for each in context.findings)]


def _is_of(fault: Fault, finding: Finding) -> bool:
    if finding.condition == Kind.ALERT:
        return fault.shows_in(Episode(**finding.data, started_at=finding.raised_at, ended_at=None))
    return (finding.data.get("signal"), finding.data.get("instance")) == (fault.signal.name, fault.reading.instance)


def _outlook(context: TurnContext, fault: Fault) -> str:
    """In words that stay the same from turn to turn, so that a person is called once for each stage."""
    subject = subject_of(fault.signal, fault.reading)
    if any(not episode.ended_at for episode in fault.reading.episodes):
        return sentence(f"{subject} is {'at its limit' if fault.signal.limit else 'down'}")
    trends = [each for each in context.findings if each.condition == Kind.TREND and _is_of(fault, each)]
    return _forecast(trends[0]) if trends else sentence(f"{subject} is heading for its limit")


def _forecast(trend: Finding) -> str:
    data = trend.data
    subject = data["title"] + (f" ({data['instance']})" if data["instance"] else "")
    if "drops" in data:
        since = wording.moment(datetime.fromisoformat(data["dropping_since"]))
        return sentence(f"{subject} has dropped again and again since {since}, and may fail altogether")
    due = wording.moment(datetime.fromisoformat(data["exhausted_at"]))
    return sentence(f"{subject} was forecast to reach its limit about {due}")


def _relieve_memory(context: TurnContext, plan: Plan, fault: Fault) -> None:
    done, pending = collections_since(context.now - COLLECTIONS_REMEMBERED_FOR)
    if pending or (done and context.now < done[-1] + SETTLES_IN):
        plan.say("Wait to see what a collection gives back.")
        plan.wait(context.now + SETTLES_IN if pending else done[-1] + SETTLES_IN)
        return
    why, level = "A collection may give back what has built up.", Confidence.MEDIUM
    if done:
        bought = time_bought(fault, done)
        if bought is None or bought < WORTH_COLLECTING:
            plan.escalate(f"{_outlook(context, fault)} Collecting garbage does not help. Plan a restart of the TMS.")
            if fault.reading.trend and fault.reading.trend.exhausted_at > context.now + 2 * KEPT_FOR:
                _look_closer(context, plan, set_log_level.name, {"level": "debug"}, "to show what holds the memory")
            return
        if context.now < done[-1] + WORTH_COLLECTING:
            plan.say("The last collection helped, and too little has built up since for another.")
            return
        why, level = f"The last collection bought about {wording.duration(bought)}.", Confidence.HIGH
        plan.escalate("The TMS's memory climbs again after a collection, so it leaks. Have its owners find the leak.")
    plan.say(f"Have the TMS collect its garbage. {why}")
    plan.steps.append(Step(trigger_gc.name, {}, why, WORTH[level]))


def _look_closer(context: TurnContext, plan: Plan, tool: str, params: dict[str, object], purpose: str) -> None:
    """Once for an incident, and never on top of another change, whose value would be taken for the usual one."""
    if not (context.carried_out(tool) or is_changed(tool)):
        why = f"For {wording.duration(KEPT_FOR)}, {purpose}. The former value is then put back."
        plan.steps.append(Step(tool, params, why, WORTH[Confidence.MEDIUM_HIGH]))
