"""What must still hold when a template goes out."""

from apps.agents.actions.calls import PUSH_TOOLS
from apps.agents.actions.common_conditions import asked_to_stop, harmful
from apps.agents.actions.conditions import Breaches, Case, LeaveOut, Stop, condition
from apps.agents.models.decisions import Action
from apps.agents.shared_state import known_down
from apps.analysis.usual import Share
from apps.core import clock, wording
from apps.estate.facts.config.drift import drifts
from apps.estate.facts.config.refusals import are_beyond_chance
from apps.estate.facts.config.templates import find_template
from apps.estate.facts.proof import LOST_AFTER
from apps.estate.facts.receipts import Change
from apps.estate.facts.rollouts.ownership import APPLICATION, rollout_claims


def _is_of_a_template(case: Case) -> bool:
    return bool(case.change and case.change.kind == "template")


@condition(*PUSH_TOOLS)
def has_no_other_owner(case: Case) -> Breaches:
    """No rollout owns the terminal's application version."""
    template = find_template(case.action.params["template_id"])
    if template and template.config_type == APPLICATION:
        for serial, claim in rollout_claims(case.serials).items():
            if claim.outranks(template.inserted_at):
                yield LeaveOut([serial], f"on the application version of rollout {claim.rollout_id}")


@condition(when=_is_of_a_template, is_need=True, is_optional=True)
def still_lacks_it(case: Case) -> Breaches:
    """The template is the terminal's target, and the terminal reports another version."""
    behind = {drift.serial_number for drift in drifts(case.serials) if drift.target.template_id == case.proof.change.id}
    yield LeaveOut(set(case.serials) - behind, "no longer in need of it")


@condition("send_device_command", when=_is_of_a_template, is_need=True)
def can_restart(case: Case) -> Breaches:
    """The terminal is online."""
    yield LeaveOut(known_down(case.serials), "offline")


def _templates_sent_indirectly(case: Case) -> list[Change]:
    changes = [] if case.action.tool in PUSH_TOOLS else [case.change, *case.set_off]
    return [change for change in changes if change and change.kind == "template"]


@condition(when=_templates_sent_indirectly)
def not_being_quarantined(case: Case) -> Breaches:
    """Nobody has asked to quarantine the template that it puts into effect."""
    for change in _templates_sent_indirectly(case):
        yield from asked_to_stop(case, ["quarantine_template"], {"template_id": change.id})


@condition("push_config_to_cohort")
def is_accepted(case: Case) -> Breaches:
    """Its earlier steps were answered, with no more refusals than chance explains."""
    sent = {serial: call.sent_at for call in case.calls.done for serial in call.serials if call.sent_at}
    if not sent:
        return
    answers = [answer for serial, at in sent.items() if (answer := case.proof.answer_to(serial, at))]
    refused = sum(answer.is_refused for answer in answers)
    if refused and are_beyond_chance(Share(refused, len(sent)), case.action.params["template_id"]):
        yield Stop(f"{refused:,} of {wording.count(len(sent), 'terminal')} refused it.", Action.State.FAILED)
    elif clock.now() >= min(sent.values()) + LOST_AFTER["template"] and not any(each.taken_at for each in answers):
        yield Stop("No terminal has acknowledged it.", Action.State.FAILED)


@condition("release_template")
def has_none_down(case: Case) -> Breaches:
    """The terminals that took the template are online."""
    return harmful(case, Change("template", case.action.params["template_id"]))


@condition("change_group_rule", when=lambda case: case.action.params["version"])
def version_is_sound(case: Case) -> Breaches:
    """No rollout is changing these terminals."""
    if case.action.params["config_type"] == APPLICATION:
        for claim in rollout_claims(case.action.serial_numbers).values():
            if claim.installed_at is None:
                yield Stop(f"Rollout {claim.rollout_id} owns the application version of some of its terminals.")
