"""The fleet agent reboots the terminals that acknowledge a template and do not load it, each once, and never while it
trades.
"""

from datetime import timedelta

from apps.agents.actions.gating import counted_for
from apps.agents.models.incidents import Finding
from apps.agents.turns.context import TurnContext
from apps.agents.turns.plans import Plan, Step, worth
from apps.core import wording
from apps.domains.config.agent.lags import Lag, read_lags
from apps.domains.fleet.agent.conditions import COMMAND, TIME_TO_RETURN
from apps.estate.facts.config.templates import TemplateRow, find_template
from apps.estate.facts.receipts import Change
from apps.investigations.scope.subject import Scope

NOT_APPLIED = "push.not_applied"
LOOK_AGAIN = timedelta(minutes=5)


def reboot_to_apply(context: TurnContext, plan: Plan) -> None:
    template = find_template(int(context.incident.subject_ref))
    lags = _unapplied(template) if template and template.is_active else []
    if not (template and lags):
        plan.say("No terminal has acknowledged the template without loading it.")
        return
    plan.wait(context.now + LOOK_AGAIN)
    rebooted = {action.params["serial_number"]: action.executed_at for action in context.carried_out(COMMAND)}
    if any((at := rebooted.get(lag.serial)) and context.now > at + TIME_TO_RETURN for lag in lags):
        plan.escalate(f"Some terminals have been rebooted, and still do not load {template.label()}.")
    if not (serials := [lag.serial for lag in lags if lag.serial not in rebooted]):
        plan.say("Each of them has been rebooted.")
        return
    report = context.diagnose(Scope(kind="push", template_id=template.template_id, config_type=template.config_type))
    if report.cause != NOT_APPLIED:
        report = context.diagnose(report.scope.model_copy(update={"serial_number": serials[0]}))
    plan.diagnosis = report
    if report.cause != NOT_APPLIED:
        plan.say(f"{report.headline} A reboot would not mend that.")
        return
    change = Change("template", template.template_id)
    counted = counted_for(context.incident, change)
    new = [serial for serial in serials if serial not in counted]
    if len(new) > context.policy.incident_cap:
        plan.escalate(f"Too many terminals need a reboot to load {template.label()} for each to be sent one from here.")
    why = f"It acknowledged {template.label()} and has not loaded it, which a reboot does."
    plan.say(f"Reboot {wording.count(len(serials), 'terminal')} to load {template.label()}, each when it is idle.")
    for serial in sorted({*counted.intersection(serials), *new[: context.policy.incident_cap]}):
        params = {"serial_number": serial, "command": "reboot"}
        plan.steps.append(Step(COMMAND, params, why, worth(report), change=change.key))


def _unapplied(template: TemplateRow) -> list[Lag]:
    findings = Finding.objects.filter(cleared_at=None, data__template_id=template.template_id)
    lags = read_lags(template, set(findings.values_list("subject_ref", flat=True)))
    return [lag for lag in lags if lag.taken and not lag.fell_back and not lag.undecided_until]
